#include "record/import/named_table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/parse.hpp"
#include "model/text.hpp"

namespace headroom::importing {

std::optional<NamedTable> NamedTable::find(std::string_view text,
                                           std::vector<std::string_view> names,
                                           const ImportHints& hints) {
  NamedTable table;
  table.names_ = std::move(names);
  table.lines_ = Lines(text);
  while (const auto line = table.lines_.next()) {
    const auto is_named = [&](std::string_view name) {
      return find_in_long(lowercase(line->text), name) != std::string_view::npos;
    };
    // A header starts with a name, and most lines of a long file with a number.
    if (is_digit(line->text.front()) || !is_named(table.names_.front())) continue;
    for (const char separator : cell_separators) {
      if (!table.read_header(cells_of(line->text, separator))) continue;
      table.separator_ = separator;
      table.mark_ = hints.decimal;
      if (!table.mark_) table.find_decimal_mark();
      return table;
    }
  }
  return std::nullopt;
}

bool NamedTable::read_header(const Cells& cells) {
  decltype(columns_) columns;
  for (std::size_t i = 0; i < cells.size(); ++i) columns.emplace(lowercase(cells[i]), i);
  const auto is_there = [&](std::string_view name) { return columns.contains(name); };
  if (!std::all_of(names_.begin(), names_.end(), is_there)) return false;
  columns_ = std::move(columns);
  width_ = cells.size();
  return true;
}

void NamedTable::find_decimal_mark() {
  NamedTable ahead = *this;
  Cells sample;
  while (sample.size() < cells_to_judge_by && ahead.next()) {
    sample.emplace_back(ahead.cell(names_.back()));
    // A spreadsheet rewrites only the numbers that it understands.
    if (separator_ != ',') sample.insert(sample.end(), ahead.cells_.begin(), ahead.cells_.end());
  }
  mark_ = decimal_mark_of(sample, separator_);
}

bool NamedTable::next() {
  while (const auto line = lines_.next()) {
    line_ = *line;
    cells_ = cells_of(line->text, separator_, lines_);
    if (has_digit(cell(names_.back())) && !is_letter(cell(names_.back()).front())) return true;
    const auto is_name = [&](const std::string& cell) { return lowercase(cell) == names_.front(); };
    if (std::none_of(cells_.begin(), cells_.end(), is_name) || !read_header(cells_)) return true;
  }
  return false;
}

std::string_view NamedTable::cell(std::string_view column) const {
  const auto found = columns_.find(column);
  if (found == columns_.end() || found->second >= cells_.size()) return {};
  return cells_[found->second];
}

std::optional<double> NamedTable::number(std::string_view column) const {
  if (const auto printed = printed_in(cell(column), mark_)) return printed->value;
  return number_in(cell(column)) == 0 ? std::optional(0.0) : std::nullopt;
}

std::optional<Printed> NamedTable::figure(std::string_view column) const {
  const std::string_view text = cell(column);
  const auto printed = printed_in(text, mark_);
  if (printed || text.empty() || number_in(text) == 0) return printed;
  throw InputError(fmt::format("its {} is {}, not a number above zero", column, in_quotes(text)));
}

std::int64_t NamedTable::size(std::string_view column) const {
  return parse_size(with_decimal_point(cell(column), mark_));
}

void NamedTable::require_whole_row() const {
  for (std::size_t i = width_; i < cells_.size(); ++i) {
    if (cells_[i].empty()) continue;
    throw InputError(fmt::format("it has {} cells, and the header {}", cells_.size(), width_));
  }
}

}  // namespace headroom::importing
