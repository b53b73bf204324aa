#pragma once

#include <iosfwd>

#include "report/document.hpp"

namespace headroom::report {

/// One file with its styles and scripts, which opens offline.
void render_page(std::ostream& out, const Document& document);

}  // namespace headroom::report
