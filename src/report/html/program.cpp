#include "report/html/sections.hpp"

namespace headroom::html {

Markup program_verdict(const Run& /*run*/) { return {}; }
Markup program_sections(const Run& /*run*/) { return {}; }

}  // namespace headroom::html
