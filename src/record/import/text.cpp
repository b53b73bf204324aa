// Any text as rows of labelled cells: those of its tables or, if it has none, of its log lines.
// The lines above a row add to its cells.
#include <fmt/core.h>

#include <algorithm>

#include "model/text.hpp"
#include "record/import/log_line.hpp"
#include "record/import/readers.hpp"
#include "record/import/rows.hpp"
#include "record/import/table_finder.hpp"

namespace headroom::importing {
namespace {

/// What the lines above a row say of it.
class Headings {
 public:
  explicit Headings(Importer& importer) : importer_(importer) { importer.mentioned = {}; }

  void read(const LogLine& line) {
    // A unit holds for one section, which may be divided by lines of settings.
    if (std::exchange(follows_row_, false)) {
      has_fresh_type_ = false;
      if (line.row.labels.empty() || !line.name.empty()) unit.clear();
    }
    if (line.op) importer_.mentioned.op = *line.op;
    if (line.dtype) {
      auto& type = importer_.mentioned.dtype;
      const bool is_in_doubt = line.is_sentence && has_fresh_type_ && type != line.dtype;
      type = is_in_doubt ? std::nullopt : line.dtype;
      has_fresh_type_ = true;
    }
    if (line.is_sentence) return;
    if (!line.unit.empty() && line.measures == 0) unit = line.unit;
    for (std::size_t i = 0; i < line.row.labels.size(); ++i) {
      const std::string& label = line.row.labels[i];
      if (label == "part") unit = line.unit;
      if (!meaning_of(label).heads_rows) continue;
      // "Memory bus width: 384" is no size of the work.
      if (meaning_of(label).slot && label.size() > 1 && label != "shape" && !line.name.empty())
        continue;
      std::erase_if(cells_, [&](const auto& old) { return replaces(label, old.first); });
      if (cells_.size() < most_cells) cells_.emplace_back(label, line.row.cells[i]);
    }
  }

  void add_to(LabelledCells& row) const {
    const Cells own = cells_.empty() ? Cells{} : row.labels;
    for (const auto& [label, cell] : cells_) {
      const auto is_rival = [&, &label = label](auto& mine) { return replaces(mine, label); };
      if (std::ranges::none_of(own, is_rival)) row.add(label, cell);
    }
  }

  void pass_row() { follows_row_ = true; }

  std::string unit;

 private:
  static constexpr std::size_t most_cells = 64;

  struct Meaning {
    std::optional<SizeSlot> slot;
    bool heads_rows = false;
  };

  const Meaning& meaning_of(const std::string& label) const {
    const auto [place, is_new] = meanings_.try_emplace(label);
    if (is_new) place->second = {size_slot(label), may_head_rows(label)};
    return place->second;
  }

  /// A whole shape and its sizes by name are two answers to one question.
  bool replaces(const std::string& label, const std::string& old) const {
    if (label == old) return true;
    const auto a = meaning_of(label).slot;
    const auto b = a ? meaning_of(old).slot : a;
    return a && b && (a == b || a == SizeSlot::whole || b == SizeSlot::whole);
  }

  Importer& importer_;
  std::vector<std::pair<std::string, std::string>> cells_;
  mutable std::map<std::string, Meaning> meanings_;
  bool follows_row_ = false;
  bool has_fresh_type_ = false;
};

/// Sizes and types may be inside a cell: "f16 M=4096, N=4096".
void add_inner_cells(LabelledCells& row, Importer& importer) {
  for (std::size_t i = 0, own = row.cells.size(); i < own; ++i) {
    const std::string& cell = row.cells[i];
    const bool is_shape = row.labels[i] == "name" && cell.find_first_of("x([") != std::string::npos;
    if (!contains(cell, "=") && !is_shape) continue;
    const LogLine inner = read_log_line(cell);
    if (inner.row.cells.empty() || inner.measures != 0) continue;
    row.cells[i] = inner.name;
    if (inner.dtype) importer.mentioned.dtype = inner.dtype;
    for (std::size_t j = 0; j < inner.row.cells.size(); ++j) {
      row.add(inner.row.labels[j], inner.row.cells[j]);
    }
  }
}

bool read_tables(std::string_view text, const Format& format, RowReader& rows, Importer& importer) {
  const ImportHints& hints = importer.hints();
  Headings headings(importer);
  std::optional<FoundTable> table;
  std::size_t start = 0;
  std::string unit;
  // A log has no table, and its lines are then not read twice.
  std::vector<std::string_view> unread;
  const auto roles_of = [&](std::string_view line, LabelledCells& row, std::size_t place,
                            std::string_view own_unit) -> const TableHeader& {
    row.cells.resize(row.own = row.labels.size());
    add_inner_cells(row, importer);
    headings.add_to(row);
    return rows.roles_of(line, row, place, own_unit.empty() ? format.unit : own_unit);
  };
  Lines lines(text);
  while (const auto line = lines.next()) {
    const auto has_results = [&](std::string_view first, LabelledCells row) {
      for (const std::string_view above : std::exchange(unread, {}))
        headings.read(read_log_line(above));
      return !roles_of(first, row, 0, headings.unit).series.empty();
    };
    if (!table && !hints.columns.empty()) {
      table = table_starting_at(line->text, lines, hints, has_results);
      start = line->number;
    }
    Cells cells = table ? table->cut(line->text, lines) : Cells{};
    if (table && table->looks_like_row(cells)) {
      const std::size_t width = table->names.size();
      while (cells.size() > width && cells.back().empty()) cells.pop_back();
      headings.pass_row();
      // Between spaces an empty cell leaves no trace, so the others cannot be placed.
      if (cells.size() > width || (cells.size() < width && table->separator == ' ')) {
        importer.skip(*line,
                      fmt::format("it has {} cells, and the header {}", cells.size(), width));
        continue;
      }
      LabelledCells row{table->names, std::move(cells)};
      const TableHeader& header = roles_of(line->text, row, start, unit);
      if (importer.run().results.empty())
        importer.expect_results((lines.count() + 1) * header.series.size());
      rows.read(*line, header, row.cells, table->decimal_mark);
    } else if (auto next = hints.columns.empty()
                               ? table_headed_by(line->text, lines, hints, has_results)
                               : std::nullopt) {
      table = std::move(next);
      start = line->number;
      unit = headings.unit;
    } else if (!table) {
      unread.push_back(line->text);
    } else {
      const LogLine heading = read_log_line(line->text);
      headings.read(heading);
      const bool may_be_row = has_digit(line->text) || cells.size() == table->names.size();
      if (may_be_row && (heading.row.cells.empty() || heading.measures != 0)) {
        importer.skip(*line, "it is not a row of the table above it");
      }
    }
  }
  return table.has_value();
}

bool read_log(std::string_view text, RowReader& rows, Importer& importer) {
  Headings headings(importer);
  bool has_rows = false;
  importer.run().results.reserve(std::min(Lines(text).count(), max_results));
  // A result may go on over the next lines, with a figure on each.
  std::optional<std::pair<Line, LogLine>> open;
  const auto close = [&] {
    if (!open) return;
    auto [line, result] = *std::exchange(open, std::nullopt);
    if (!result.name.empty()) result.row.add("name", result.name);
    if (result.dtype) importer.mentioned.dtype = result.dtype;
    if (result.op) importer.mentioned.op = *result.op;
    headings.add_to(result.row);
    const TableHeader& header = rows.roles_of(line.text, result.row, 1, "");
    if (header.series.empty() || is_derived(result.name)) return;
    has_rows = true;
    headings.pass_row();
    rows.read(line, header, result.row.cells, importer.hints().decimal);
  };
  for (Lines lines(text); auto line = lines.next();) {
    if (contains(line->text, "=") && trimmed(line->text).ends_with(',')) {
      if (const auto next = lines.next()) line->text = {line->text.begin(), next->text.end()};
    }
    std::string whole(line->text);
    std::ranges::replace(whole, '\n', ' ');
    LogLine next = read_log_line(whole);
    // Under a heading with a unit, "float4 : 954.06" is a figure.
    if (next.measures == 0 && next.row.cells.size() == 1 && !headings.unit.empty() &&
        contains(whole, ":") && contains(next.row.cells[0], ".") && number_in(next.row.cells[0]) &&
        !is_among(" version driver capability ", lowercase(next.row.labels[0]))) {
      next = read_log_line(whole + ' ' + headings.unit);
    }
    if (next.measures == 0 || next.is_sentence) {
      close();
      if (next.measures != 0)
        importer.skip(*line, "it is a sentence; give its figure with --time or --rate");
      headings.read(next);
    } else if (open && (open->second.measures & next.measures) == 0 && next.row.cells.size() == 1) {
      open->second.row.add(next.row.labels[0], next.row.cells[0]);
      open->second.measures |= next.measures;
    } else {
      close();
      open = {*line, std::move(next)};
    }
  }
  close();
  return has_rows;
}

}  // namespace

bool read_text(std::string original, Importer& importer) {
  const Format format(importer.hints().columns.empty() ? std::string_view(original) : "");
  const std::string text = format.with_lines_rewritten(std::move(original));
  RowReader rows(text, format, importer);
  if (!read_tables(text, format, rows, importer) &&
      (!importer.hints().columns.empty() || !read_log(text, rows, importer))) {
    if (!format.refusal.empty()) throw InputError(std::string(format.refusal));
    return false;
  }
  rows.finish();
  return true;
}

}  // namespace headroom::importing
