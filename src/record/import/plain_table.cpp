#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "model/named.hpp"
#include "model/parse.hpp"
#include "model/text.hpp"
#include "record/import/outcomes.hpp"
#include "record/import/readers.hpp"
#include "record/import/table_finder.hpp"

// A person's own table: CSV, TSV, semicolons, spaces or Markdown, with prose around it.
namespace headroom::importing {
namespace {

/// A figure in base units. Without a unit, it is as printed.
struct Figure {
  Printed printed{};
  std::optional<Dimension> dimension{};
};

Figure figure_in(const FoundTable& table, const Cells& cells, const FigureColumn& column) {
  const std::string& cell = cells[column.index];
  const auto [digits, unit_text] = split_quantity(cell);
  const auto printed = printed_in(digits, table.decimal_mark);
  const auto unit = unit_text.empty() ? column.unit : unit_named(unit_text);
  if (!printed || (!unit_text.empty() && !unit)) return {};
  if (!unit) return {*printed};
  return {printed->scaled(unit->scale), unit->dimension};
}

void read_attribute(Attribute attribute, const std::string& cell, Reading& reading,
                    Importer& importer) {
  Result& row = reading.row;
  switch (attribute) {
    case Attribute::op: {
      const Problem named = problem_named(cell);
      row.problem.op = named.op;
      if (named.dtype && !row.problem.dtype) row.problem.dtype = named.dtype;
      if (named.op == Op::custom && row.impl.empty()) row.impl = cell;
      return;
    }
    case Attribute::dtype:
      if (importer.hints().dtype) {
        row.problem.dtype = dtype_named(cell);
      } else {
        const auto [dtype, weights] = parse_operand_types(cell);
        row.problem.dtype = dtype;
        if (weights) row.problem.weight_dtype = weights;
      }
      return;
    case Attribute::weight_dtype:
      row.problem.weight_dtype = parse_dtype(cell);
      return;
    case Attribute::output_dtype:
      row.problem.output_dtype = parse_dtype(cell);
      return;
    case Attribute::lda:
    case Attribute::ldb:
    case Attribute::ldc: {
      if (!(number_in(cell) >= 1)) return;
      const auto place =
          static_cast<std::size_t>(attribute) - static_cast<std::size_t>(Attribute::lda);
      std::vector<Strides>& strides = row.problem.strides;
      strides.resize(std::max(strides.size(), place + 1));
      strides[place].row = parse_size(cell);
      return;
    }
    case Attribute::accumulate:
      row.problem.accumulate = parse_dtype(cell);
      return;
    case Attribute::layout:
      row.problem.layout = from_name<Layout>(lowercase(cell));
      if (!row.problem.layout) row.set = cell;
      return;
    case Attribute::timing:
      row.timing = from_name<Timing>(lowercase(cell));
      return;
    case Attribute::impl:
      row.impl = cell;
      return;
    case Attribute::kernel:
      row.kernel = cell;
      return;
    case Attribute::device:
      if (number_in(cell)) return;
      row.device =
          lowercase(cell) == "cpu" ? importer.cpu_index() : importer.device_index({.name = cell});
      return;
    case Attribute::batch:
      row.problem.batch = parse_size(cell);
      return;
    case Attribute::unknown:
      if (row.impl.empty() && is_letter(cell.front())) row.impl = cell;
  }
}

/// What all of the row's series have in common. `parameters` gets the cells with no known role.
Reading shared_part(const FoundTable& table, const Cells& cells, std::size_t gpu,
                    std::string& parameters, Importer& importer) {
  Reading reading{.row = {.device = gpu}};
  Result& row = reading.row;
  for (const auto& [index, attribute] : table.header.attributes) {
    const std::string& cell = cells[index];
    if (cell.empty()) continue;
    if (attribute == Attribute::unknown) {
      const std::string& name = table.header.names[index];
      if (const auto outcome = outcome_in(name, cell)) {
        row.verified = *outcome && row.verified != false;
        continue;
      }
      if (holds_outcomes(name)) continue;
      const bool names_row = row.impl.empty() && is_letter(cell.front());
      if (!names_row && !contains(cell, ".") && may_be_parameter(name)) {
        parameters += fmt::format("{}{}={}", parameters.empty() ? "" : " ", name, cell);
      }
    }
    read_attribute(attribute, cell, reading, importer);
  }
  NamedSizes sizes;
  for (const auto& [index, slot] : table.header.sizes) {
    sizes.set(slot, with_decimal_point(cells[index], table.decimal_mark));
  }
  sizes.apply_to(row.problem);

  const bool is_copy = importer.hints().op.value_or(row.problem.op) == Op::copy;
  const double passes = table.header.bytes_are_a_buffer && is_copy ? 2 : 1;
  for (const FigureColumn& column : table.header.amounts) {
    const auto [printed, dimension] = figure_in(table, cells, column);
    if (dimension == Dimension::flops) row.flops = Flops{printed.value};
    if (dimension == Dimension::bytes) row.bytes = Bytes{printed.value * passes};
    if (dimension == Dimension::frequency) row.clock = Hertz{printed.value};
  }
  return reading;
}

void apply_label(const std::string& label, Result& row, Importer& importer) {
  if (label.empty()) return;
  row.impl += (row.impl.empty() ? "" : " ") + label;
  for (const std::string& word : name_words(label)) {
    if (const auto type = dtype_among_words(word)) row.problem.dtype = type;
    if (const auto timing = from_name<Timing>(word)) row.timing = timing;
    if (word == "burst" || word == "warm") row.timing = Timing::hot;
    if (word == "cpu") row.device = importer.cpu_index();
  }
}

/// A copy passes over its buffer twice and a sum of two thrice, which the rate and the time show.
void count_passes(Reading& reading, Importer& importer) {
  std::optional<Bytes>& bytes = reading.row.bytes;
  if (!bytes || !reading.bandwidth || !reading.time || !reading.time_has_unit) return;
  const Printed moved{reading.bandwidth->value * reading.time->value,
                      reading.bandwidth->error + reading.time->error};
  for (const int passes : {1, 2, 3}) {
    if (!agree(moved, {bytes->value * passes})) continue;
    bytes = *bytes * passes;
    if (passes > 1)
      importer.note(fmt::format("The rates show that each size is moved {} times.", passes));
    return;
  }
}

void read_series(const FoundTable& table, const Cells& cells, const Series& series, Reading reading,
                 Importer& importer) {
  bool has_failed = reading.row.verified == false;
  for (const FigureColumn& column : series.figures) {
    const auto [printed, dimension] = figure_in(table, cells, column);
    if (!(printed.value > 0)) {
      has_failed |= tells_of_failure(cells[column.index]);
      continue;
    }
    if (dimension == Dimension::flop_rate) {
      reading.flop_rate = printed;
    } else if (dimension == Dimension::bandwidth) {
      reading.bandwidth = printed;
    } else if (dimension == Dimension::time || (!dimension && column.is_time)) {
      reading.time = printed;
      reading.time_has_unit = dimension.has_value();
    } else if (!dimension) {
      throw ImportStopped(fmt::format(
          "the column {} has no unit; add --rate-unit, such as TFLOPS or GB/s, or --time-unit",
          in_quotes(table.header.names[column.index])));
    }
  }
  if (!reading.time && !reading.flop_rate && !reading.bandwidth) {
    const std::size_t index = series.figures.front().index;
    const std::string cell =
        fmt::format("its {} is {}", in_quotes(table.header.names[index]), in_quotes(cells[index]));
    if (!has_failed) throw InputError(cell + ", not a number above zero");
    importer.note("A row counts as failed where " + cell + ".");
    reading.row.verified = false;
  }
  if (table.header.bytes_are_a_buffer) count_passes(reading, importer);
  apply_label(series.label, reading.row, importer);
  importer.add(std::move(reading));
}

bool is_summary(const std::string& first_cell) {
  const auto words = name_words(first_cell);
  return words.size() == 1 &&
         contains(" total totals sum average avg mean geomean ", ' ' + words[0] + ' ');
}

void read_row(const FoundTable& table, const Line& line, Cells cells, std::size_t gpu,
              std::vector<std::string>& parameters, Importer& importer) {
  const std::size_t width = table.header.names.size();
  while (cells.size() > width && cells.back().empty()) cells.pop_back();
  importer.attempt(line, [&] {
    // Between spaces an empty cell leaves no trace, so the others cannot be placed.
    if (cells.size() > width || (cells.size() < width && table.separator == ' ')) {
      throw InputError(fmt::format("it has {} cells, and the header {}", cells.size(), width));
    }
    if (is_summary(cells.front())) throw InputError("it sums up other rows");
    cells.resize(width);
    std::string own;
    const Reading shared = shared_part(table, cells, gpu, own, importer);
    for (const Series& series : table.header.series) {
      importer.attempt(line, [&] { read_series(table, cells, series, shared, importer); });
    }
    parameters.resize(importer.run().results.size(), own);
  });
}

void note_unused_columns(const FoundTable& table, const Cells& cells, Importer& importer) {
  std::vector<std::string> names;
  for (const auto& [index, attribute] : table.header.attributes) {
    if (attribute == Attribute::unknown && index < cells.size() && !cells[index].empty() &&
        !is_letter(cells[index].front()) && !outcome_in(table.header.names[index], cells[index])) {
      names.push_back(in_quotes(table.header.names[index]));
    }
  }
  if (names.empty()) return;
  importer.note("Not used: the columns " + joined(names, ", ") + ". --columns renames them.");
}

bool names_its_gpu(const FoundTable& table, const Cells& cells) {
  return std::ranges::any_of(table.header.attributes, [&](const AttributeColumn& column) {
    return column.attribute == Attribute::device && column.index < cells.size() &&
           !number_in(cells[column.index]);
  });
}

/// Whether two rows that are otherwise alike differ in a text that is not empty.
bool tells_apart(const std::vector<Result>& rows, const auto& text_of) {
  const auto key_of = [](const Result& row) {
    const Problem& p = row.problem;
    return std::tie(p.shape, p.dtype, p.layout, p.batch, row.device, row.impl, row.set);
  };
  std::map<decltype(key_of(rows.front())), const std::string*> texts;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::string& text = text_of(i);
    if (!text.empty() && *texts.try_emplace(key_of(rows[i]), &text).first->second != text)
      return true;
  }
  return false;
}

/// A "kernel" column lists rivals if one problem has several, and else what a library chose.
void promote_rival_kernels(std::vector<Result>& rows) {
  if (!tells_apart(rows, [&](std::size_t i) -> const std::string& { return rows[i].kernel; }))
    return;
  for (Result& row : rows) row.impl = row.impl.empty() ? row.kernel : row.kernel + ' ' + row.impl;
}

/// Without its parameters, such a row would pass for a repetition of another.
void tell_rows_apart(std::vector<Result>& rows, const std::vector<std::string>& parameters) {
  if (!tells_apart(rows, [&](std::size_t i) -> const std::string& { return parameters.at(i); }))
    return;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i].set += (rows[i].set.empty() || parameters[i].empty() ? "" : " ") + parameters[i];
  }
}

}  // namespace

bool read_plain_table(std::string_view text, Importer& importer) {
  const ImportHints& hints = importer.hints();
  std::optional<FoundTable> table;
  std::optional<std::size_t> gpu;
  bool is_first_row = true;
  std::vector<std::string> parameters;  // One for each result.
  Lines lines(text);
  while (const auto line = lines.next()) {
    if (!table && !hints.columns.empty()) table = table_starting_at(line->text, lines, hints);
    Cells cells = table ? table->cut(line->text, lines) : Cells{};
    if (table && table->looks_like_row(cells)) {
      if (!gpu) {
        importer.expect_results((lines.count() + 1) * table->header.series.size());
        gpu = importer.read_surroundings(text, names_its_gpu(*table, cells));
      }
      if (std::exchange(is_first_row, false)) note_unused_columns(*table, cells, importer);
      read_row(*table, *line, std::move(cells), *gpu, parameters, importer);
    } else if (auto next = hints.columns.empty() ? table_headed_by(line->text, lines, hints)
                                                 : std::nullopt) {
      table = std::move(next);
      is_first_row = true;
    } else if (table && (has_digit(line->text) || cells.size() == table->header.names.size())) {
      importer.skip(*line, "it is not a row of the table above it");
    }
  }
  promote_rival_kernels(importer.run().results);
  tell_rows_apart(importer.run().results, parameters);
  return table.has_value();
}

}  // namespace headroom::importing
