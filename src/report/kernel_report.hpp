#pragma once

#include <string>

#include "headroom/run.hpp"
#include "report/table.hpp"

namespace headroom {

/// What `headroom kernel` prints.
std::string kernel_report(const Run& run, const Terminal& terminal);

}  // namespace headroom
