#include "report/html/sections.hpp"

namespace headroom::html {

Markup annotated_sources(const Run& /*run*/) { return {}; }

}  // namespace headroom::html
