#pragma once

#include <string>

#include "headroom/run.hpp"
#include "report/table.hpp"

namespace headroom {

/// What `headroom run` prints.
std::string program_report(const Run& run, const Terminal& terminal);

}  // namespace headroom
