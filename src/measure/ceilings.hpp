#pragma once

#include <string>
#include <vector>

#include "measure/progress.hpp"
#include "measure/sampler.hpp"

namespace headroom {

struct MeasuredCeilings {
  Ceilings ceilings{};
  std::vector<ProbeReading> probes{};
  std::vector<std::string> failures{};  ///< Probes that could not run, each with its reason.
  bool is_disturbed = false;            ///< Some probe never had the device to itself.
};

/// Runs every probe of the sampler's device, and again if other work disturbed it.
MeasuredCeilings measure_ceilings(Sampler& sampler, const Peaks& peaks, const Progress& progress);

}  // namespace headroom
