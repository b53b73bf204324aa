#pragma once

#include <cstddef>
#include <iosfwd>
#include <string>
#include <string_view>

#include "headroom/error.hpp"
#include "headroom/run.hpp"

// A Run for people and for programs, in the forms that the command line writes.
namespace headroom {

struct TextStyle {
  std::size_t width = 100;
  bool color = false;
};

/// Tables and findings for a terminal.
std::string text_report(const Run& run, const TextStyle& style = {});

void write_json(std::ostream& out, const Run& run);
void write_csv(std::ostream& out, const Run& run);
/// One page with charts, which opens offline.
void write_html(std::ostream& out, const Run& run);

/// Writes the form that the path's ending names: .json, .csv or .html. The file is replaced in one
/// step. Throws InputError for another ending, or if it cannot be written. If it holds something
/// that the run may not replace (docs/report.md), the run is saved beside it, and the error says
/// where.
void save_run(const Run& run, const std::string& path);

/// Each reads what `write_json` wrote, and throws InputError, naming the field, for anything else.
Run run_from_json(std::string_view text);
Run load_run(const std::string& path);

}  // namespace headroom
