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
    for (const Series& series : table.header.series) {
      for (const FigureColumn& column : series.figures) {
        sample.push_back(column.index < cells.size() ? cells[column.index] : "");
      }
    }
    for (const SizeColumn& column : table.header.sizes) {
      if (column.index < cells.size() && has_points_for_thousands(cells[column.index])) {
        table.decimal_mark = DecimalMark::comma;
        return;
      }
    }
    const auto line = rest.next();
    cells = line ? table.cut(line->text, rest) : Cells{};
  }
  table.decimal_mark = decimal_mark_of(sample, table.separator);
}

std::optional<FoundTable> table_of(Cells names, char separator, std::string_view first_line,
                                   Lines rest, const ImportHints& hints) {
  if (names.empty() || names.size() > max_columns) return std::nullopt;
  if (std::any_of(names.begin(), names.end(), is_figure)) return std::nullopt;
  FoundTable table{.header = {.names = std::move(names)}, .separator = separator};
  const std::size_t width = table.header.names.size();
  Cells cells = table.cut(first_line, rest);
  if (separator == ' ' && cells.size() == width + 1 && cells.front() == "0") {
    table.has_index = true;
    cells.erase(cells.begin());
  }
  const bool must_match = separator == ' ' || !hints.columns.empty();
  if (must_match ? cells.size() != width : cells.size() < 2) return std::nullopt;
  if (std::none_of(cells.begin(), cells.end(), is_figure)) return std::nullopt;

  table.header = understand_header(std::move(table.header.names), cells, hints);
  if (table.header.series.empty() || !table.looks_like_row(cells)) return std::nullopt;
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
  if (separator != ' ') return cells_of(line, separator, rest);
  const std::size_t width = header.names.size() + (has_index ? 1 : 0);
  Cells cells = spaced_cells(line, Spacing::words);
  if (cells.size() != width) {
    if (Cells wide = spaced_cells(line, Spacing::wide_gaps); wide.size() == width) cells = wide;
  }
  if (has_index && !cells.empty()) cells.erase(cells.begin());
  return cells;
}

bool FoundTable::looks_like_row(const Cells& cells) const {
  const auto has_number = [&](const auto& column) {
    return column.index < cells.size() && is_figure(cells[column.index]);
  };
  const auto has_failed = [&](const FigureColumn& column) {
    return cells.size() == header.names.size() && tells_of_failure(cells[column.index]);
  };
  return std::any_of(header.sizes.begin(), header.sizes.end(), has_number) ||
         std::any_of(header.series.begin(), header.series.end(), [&](const Series& series) {
           return std::ranges::any_of(series.figures, has_number) ||
                  std::ranges::any_of(series.figures, has_failed);
         });
}

std::optional<FoundTable> table_headed_by(std::string_view line, Lines& rest,
                                          const ImportHints& hints) {
  if (std::none_of(line.begin(), line.end(), is_letter)) return std::nullopt;
  if (line.starts_with('#') || line.starts_with('%')) line.remove_prefix(1);
  Lines after_row = rest;
  const auto row = first_row(after_row);
  if (!row) return std::nullopt;

  for (const char separator : cell_separators) {
    if (line.find(separator) == std::string_view::npos) continue;
    Cells names = cells_of(line, separator);
    Lines after_units = rest;
    const bool has_units = add_units(names, cells_of(after_units.next()->text, separator));
    if (auto table = table_of(std::move(names), separator, row->text, after_row, hints)) {
      if (has_units) rest = after_units;
      return table;
    }
  }
  for (const Spacing spacing : {Spacing::wide_gaps, Spacing::words, Spacing::units}) {
    auto table = table_of(spaced_cells(line, spacing), ' ', row->text, after_row, hints);
    if (table) return table;
  }
  return std::nullopt;
}

std::optional<FoundTable> table_starting_at(std::string_view line, const Lines& rest,
                                            const ImportHints& hints) {
  for (const char separator : std::string(cell_separators) + ' ') {
    if (auto table = table_of(hints.columns, separator, line, rest, hints)) return table;
  }
  return std::nullopt;
}

}  // namespace headroom::importing
