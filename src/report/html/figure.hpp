#pragma once

#include "report/document.hpp"
#include "report/html/markup.hpp"

// Charts as data. report.js draws them, and knows nothing of GPUs.
namespace headroom::report {

Markup markup_of(const Plot& plot);
Markup markup_of(const Waterfall& waterfall);

}  // namespace headroom::report
