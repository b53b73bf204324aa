#pragma once

#include <string>
#include <string_view>

#include "headroom/report.hpp"
#include "report/document.hpp"

// Control characters are replaced, so that a name from a user's file cannot drive the terminal.
namespace headroom::report {

std::string render_text(const Document& document, const TextStyle& style);

/// `text` broken at spaces to the terminal's width, with later lines indented to match `lead`.
std::string wrap(std::string_view text, const TextStyle& style, std::string_view lead = "  ");

/// The axes, the points, the bands and the legend.
std::string draw_plot(const Plot& plot, const TextStyle& style);

}  // namespace headroom::report
