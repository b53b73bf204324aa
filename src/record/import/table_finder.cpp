#include "record/import/table_finder.hpp"

#include <algorithm>
#include <cmath>

#include "model/text.hpp"
#include "record/import/outcomes.hpp"
#include "record/import/printed.hpp"

namespace headroom::importing {
namespace {

/// A size is whole, so "2.048" is 2048, and the table's decimals have commas.
bool has_points_for_thousands(const std::string& size) {
  const auto number = number_in(size);
  return number && *number != std::floor(*number) && contains(size, ".") &&
         number_in(with_decimal_point(size, DecimalMark::comma)) != number;
}

void find_decimal_mark(FoundTable& table, Cells cells, Lines rest, const ImportHints& hints) {
  table.decimal_mark = hints.decimal;
  if (hints.decimal) return;
  Cells sample;
  // It stops with the table, so that a file of many small tables is read once.
  while (table.looks_like_row(cells) && sample.size() < cells_to_judge_by) {
    for (std::size_t i = 0; i < std::min(cells.size(), table.names.size()); ++i) {
      if (has_points_for_thousands(cells[i]) && size_slot(table.names[i])) {
        table.decimal_mark = DecimalMark::comma;
        return;
      }
      sample.push_back(cells[i]);
    }
    const auto line = rest.next();
    cells = line ? table.cut(line->text, rest) : Cells{};
  }
  table.decimal_mark = decimal_mark_of(sample, table.separator);
}

std::optional<FoundTable> table_of(Cells names, char separator, std::string_view first_line,
                                   Lines rest, const ImportHints& hints,
                                   const HasResults& has_results) {
  if (names.empty() || names.size() > max_columns) return std::nullopt;
  const bool is_log =
      contains(names.front(), "=") || (names.size() == 1 && contains(names.front(), ":"));
  if (is_log || std::ranges::any_of(names, is_figure)) return std::nullopt;
  FoundTable table{.names = std::move(names),
                   .separator = separator,
                   .is_commented = first_line.starts_with('#')};
  const std::size_t width = table.names.size();
  Cells cells = table.cut(first_line, rest);
  if (separator == ' ' && cells.size() == width + 1 && number_in(cells.front()) &&
      !contains(cells.front(), ".") && (cells.front() == "0" || contains(cells[1], ".0"))) {
    table.has_index = true;
    cells.erase(cells.begin());
  }
  const bool must_match = separator == ' ' || !hints.columns.empty();
  if (must_match ? cells.size() != width : cells.size() < 2) return std::nullopt;
  if (std::none_of(cells.begin(), cells.end(), is_figure)) return std::nullopt;

  const auto is_key = [](const std::string& cell) { return cell.ends_with(':') || cell == "="; };
  if (std::ranges::any_of(cells, is_key) || !has_results(first_line, {table.names, cells}))
    return std::nullopt;
  for (std::size_t i = 0; i < std::min(width, cells.size()); ++i) {
    if (is_figure(cells[i]) || size_slot(table.names[i])) table.numeric.push_back(i);
  }
  find_decimal_mark(table, std::move(cells), rest, hints);
  return table;
}

/// The next line with a digit. Units, or a word like "warming up", may come before it.
std::optional<Line> first_row(Lines& lines) {
  constexpr int most_lines_between = 2;
  for (int i = 0; i <= most_lines_between; ++i) {
    const auto line = lines.next();
    if (!line || has_digit(line->text)) return line;
  }
  return std::nullopt;
}

/// Adds a line of units, such as ",,,ms,GB/s", to the names above it.
bool add_units(Cells& names, const Cells& cells) {
  const auto is_unit_or_blank = [](const std::string& cell) {
    const auto words = name_words(cell);
    return words.empty() || (words.size() == 1 && unit_named(words.front()));
  };
  if (cells.size() != names.size() || !std::all_of(cells.begin(), cells.end(), is_unit_or_blank)) {
    return false;
  }
  for (std::size_t i = 0; i < names.size(); ++i) names[i] += ' ' + cells[i];
  return true;
}

}  // namespace

Cells FoundTable::cut(std::string_view line, Lines& rest) const {
  if (is_commented && line.starts_with('#')) line.remove_prefix(1);
  if (separator != ' ') return cells_of(line, separator, rest);
  const std::size_t width = names.size() + (has_index ? 1 : 0);
  Cells cells = spaced_cells(line, Spacing::words);
  if (cells.size() != width) {
    if (Cells wide = spaced_cells(line, Spacing::wide_gaps); wide.size() == width) cells = wide;
  }
  if (has_index && !cells.empty()) cells.erase(cells.begin());
  return cells;
}

bool FoundTable::looks_like_row(const Cells& cells) const {
  return std::ranges::any_of(numeric, [&](std::size_t i) {
    return i < cells.size() &&
           (is_figure(cells[i]) || (cells.size() == names.size() && tells_of_failure(cells[i])));
  });
}

std::optional<FoundTable> table_headed_by(std::string_view line, Lines& rest,
                                          const ImportHints& hints, const HasResults& has_results) {
  if (std::none_of(line.begin(), line.end(), is_letter)) return std::nullopt;
  if (line.starts_with('#') || line.starts_with('%')) line.remove_prefix(1);
  Lines after_row = rest;
  const auto row = first_row(after_row);
  if (!row) return std::nullopt;
  // Outside a Markdown or a separated table, these marks are those of a log.
  const bool has_keys = contains(row->text, "=") || contains(row->text, ": ");
  if (has_keys && (contains(line, "=") || contains(line, ": ")) &&
      line.find_first_of("|\t") == std::string_view::npos)
    return std::nullopt;

  for (const char separator : cell_separators) {
    if (line.find(separator) == std::string_view::npos) continue;
    Cells names = cells_of(line, separator);
    Lines after_units = rest;
    const bool has_units = add_units(names, cells_of(after_units.next()->text, separator));
    if (auto table =
            table_of(std::move(names), separator, row->text, after_row, hints, has_results)) {
      if (has_units) rest = after_units;
      return table;
    }
  }
  for (const Spacing spacing : {Spacing::wide_gaps, Spacing::words, Spacing::units}) {
    auto table =
        table_of(spaced_cells(line, spacing), ' ', row->text, after_row, hints, has_results);
    if (table) return table;
  }
  return std::nullopt;
}

std::optional<FoundTable> table_starting_at(std::string_view line, const Lines& rest,
                                            const ImportHints& hints,
                                            const HasResults& has_results) {
  for (const char separator : std::string(cell_separators) + ' ') {
    if (auto table = table_of(hints.columns, separator, line, rest, hints, has_results))
      return table;
  }
  return std::nullopt;
}

}  // namespace headroom::importing
