#pragma once

#include <map>
#include <string>

#include "record/import/format.hpp"
#include "record/import/importer.hpp"
#include "record/import/table_header.hpp"

namespace headroom::importing {

/// Turns labelled cells into results, wherever in a text they came from.
class RowReader {
 public:
  RowReader(std::string_view text, const Format& format, Importer& importer)
      : text_(text), format_(format), importer_(importer) {}

  /// The roles of the cells. Rows with the same labels in one `table` have those of the first.
  /// `unit` is for figures that have none.
  const TableHeader& roles_of(std::string_view line, LabelledCells& row, std::size_t table,
                              std::string_view unit);
  void read(const Line& line, const TableHeader& header, const Cells& cells,
            std::optional<DecimalMark> mark);
  /// Settles what only all the rows together show.
  void finish();

 private:
  std::string_view text_;
  const Format& format_;
  Importer& importer_;
  std::optional<std::size_t> gpu_;
  std::map<std::string, TableHeader> headers_;
  const TableHeader* noted_ = nullptr;
  std::vector<std::string> parameters_;  ///< For each result: its cells with no known role.
  bool is_profile_ = false;
};

}  // namespace headroom::importing
