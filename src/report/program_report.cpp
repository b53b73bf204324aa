#include "report/program_report.hpp"

namespace headroom {

std::string program_report(const Run& /*run*/, const Terminal& /*terminal*/) { return {}; }

}  // namespace headroom
