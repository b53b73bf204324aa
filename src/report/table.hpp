#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "headroom/finding.hpp"

// The pieces of a terminal report. Each returns whole lines, and replaces control characters, so
// that a name from a user's file cannot drive the terminal.
namespace headroom {

struct Terminal {
  std::size_t width = 100;
  bool color = false;
};

enum class Align { left, right };

struct Column {
  std::string title{};
  Align align = Align::left;
  bool is_optional = false;  ///< Left out, the last first, where the table would be too wide.
};

/// Aligned columns, indented under a heading. A column whose cells are all empty is left out.
class Table {
 public:
  explicit Table(std::vector<Column> columns);

  /// Missing cells at the end are empty.
  void add_row(std::vector<std::string> cells);
  /// A line of its own before the next row, which does not widen any column.
  void add_title(std::string_view title);
  bool empty() const { return rows_.empty(); }
  std::string render(const Terminal& terminal) const;

 private:
  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
  std::map<std::size_t, std::string> titles_;  ///< By the row that follows.
};

std::string heading(std::string_view text, const Terminal& terminal);

/// `text` broken at spaces to the terminal's width, with later lines indented to match `lead`.
std::string wrap(std::string_view text, const Terminal& terminal, std::string_view lead = "  ");

/// At most `most` characters, the last three of them dots if it had more.
std::string cut_to(std::string_view text, std::size_t most);

enum class Detail { brief, full };

/// The id, the message and the next step; in `full`, also what was ruled out. `subject` says which
/// row the finding is about.
std::string render_finding(const Finding& finding, const Terminal& terminal,
                           std::string_view subject = {}, Detail detail = Detail::full);

/// Run::notes, after a blank line; nothing if there are none.
std::string render_notes(std::span<const std::string> notes, const Terminal& terminal);

}  // namespace headroom
