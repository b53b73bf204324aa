#include "report/kernel_report.hpp"

namespace headroom {

std::string kernel_report(const Run& /*run*/, const Terminal& /*terminal*/) { return {}; }

}  // namespace headroom
