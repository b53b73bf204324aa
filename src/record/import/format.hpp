#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "record/import/lines.hpp"

namespace headroom::importing {

/// One row of any text: its cells, each under its label.
struct LabelledCells {
  Cells labels{};
  Cells cells{};
  std::size_t own = 0;  ///< How many are columns of its table.

  void add(std::string_view label, std::string_view cell) {
    labels.emplace_back(label);
    cells.emplace_back(cell);
  }
};

/// The rules of data/formats.txt for the tools whose signs a text has.
class Format {
 public:
  explicit Format(std::string_view text);

  std::string with_lines_rewritten(std::string text) const;
  /// The label whose role the tool's own has.
  std::string renamed(const std::string& label) const;
  /// Adds the cells that the tool implies by this row.
  void complete(std::string_view line, LabelledCells& row) const;

  std::string_view unit;     ///< Of figures that the tool prints without one.
  std::string_view refusal;  ///< What to say if the text has no results.

 private:
  struct Rule {
    std::string_view label;
    std::vector<std::string_view> patterns;
    std::string_view result;
  };
  std::vector<Rule> lines_, labels_, cells_;
};

}  // namespace headroom::importing
