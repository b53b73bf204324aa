#pragma once

#include <memory>

#include "inspect/build.hpp"
#include "measure/device.hpp"

namespace headroom::inspect {

/// Loads a build on a GPU, to launch, count, compare and time its races there. The runner refers to
/// the build and the request.
RaceRunner open_runner(std::unique_ptr<Device> gpu, const Build& built, const Request& request);

}  // namespace headroom::inspect
