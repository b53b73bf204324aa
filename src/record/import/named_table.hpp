#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "record/import/importer.hpp"

namespace headroom::importing {

/// A table that a program wrote, so that the names of its columns are known. It may since have been
/// saved with another separator or decimal mark. Names are asked for in lower case.
class NamedTable {
 public:
  /// The first table whose header has all of `names`. The last of them must hold numbers.
  static std::optional<NamedTable> find(std::string_view text, std::vector<std::string_view> names,
                                        const ImportHints& hints);

  /// For a table whose numbers leave their decimal mark in doubt.
  void assume(DecimalMark mark) { mark_ = mark_.value_or(mark); }

  /// Moves to the next row, if there is one. A header that comes again is read again.
  bool next();

  const Line& line() const { return line_; }
  std::size_t lines_left() const { return lines_.count(); }
  bool has(std::string_view column) const { return columns_.contains(column); }

  /// Empty if the table or the row lacks the column.
  std::string_view cell(std::string_view column) const;
  /// Absent unless the cell is a number. Zero is one.
  std::optional<double> number(std::string_view column) const;
  /// Absent for an empty cell or zero. Throws InputError, naming the column, for other text.
  std::optional<Printed> figure(std::string_view column) const;
  /// Throws InputError unless the cell is a whole number above zero.
  std::int64_t size(std::string_view column) const;
  /// Throws InputError if the row has more cells than the header, so that they may have slipped.
  void require_whole_row() const;

 private:
  struct NameHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  NamedTable() = default;

  bool read_header(const Cells& cells);
  void find_decimal_mark();

  std::vector<std::string_view> names_;
  char separator_ = ',';
  std::optional<DecimalMark> mark_;
  std::unordered_map<std::string, std::size_t, NameHash, std::equal_to<>> columns_;
  std::size_t width_ = 0;
  Lines lines_;
  Line line_;
  Cells cells_;
};

}  // namespace headroom::importing
