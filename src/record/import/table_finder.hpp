#pragma once

#include <functional>
#include <optional>

#include "record/import/format.hpp"
#include "record/import/table_header.hpp"

namespace headroom::importing {

inline constexpr std::size_t max_columns = 1000;

/// A header that has rows below it, and how to cut them.
struct FoundTable {
  Cells names{};
  std::vector<std::size_t> numeric{};  ///< The columns that hold a number in the first row.
  char separator = ',';                ///< A space stands for any run of white space.
  /// pandas numbers its rows in a column that has no name.
  bool has_index = false;
  bool is_commented = false;
  std::optional<DecimalMark> decimal_mark{};

  Cells cut(std::string_view line, Lines& rest) const;
  /// Whether a column of numbers holds one.
  bool looks_like_row(const Cells& cells) const;
};

/// Whether a first row, given with its line, has a time or a rate.
using HasResults = std::function<bool(std::string_view, LabelledCells)>;

/// The table that `line` heads, if it heads one. `rest` advances past a line of units.
std::optional<FoundTable> table_headed_by(std::string_view line, Lines& rest,
                                          const ImportHints& hints, const HasResults& has_results);

/// The table of `hints.columns`, if `line` is its first row.
std::optional<FoundTable> table_starting_at(std::string_view line, const Lines& rest,
                                            const ImportHints& hints,
                                            const HasResults& has_results);

}  // namespace headroom::importing
