#include "record/import/rows.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <span>
#include <tuple>
#include <utility>

#include "model/named.hpp"
#include "model/parse.hpp"
#include "model/text.hpp"
#include "record/import/device_text.hpp"
#include "record/import/outcomes.hpp"

namespace headroom::importing {
namespace {

/// A figure in base units. Without a unit, it is as printed.
struct Figure {
  Printed printed{};
  std::optional<Dimension> dimension{};
};

Figure figure_in(std::optional<DecimalMark> mark, const Cells& cells, const FigureColumn& column) {
  const std::string& cell = cells[column.index];
  const auto [digits, unit_text] = quantity_of(cell);
  const auto printed = printed_in(digits, mark);
  const auto unit = unit_text.empty() ? column.unit : unit_named(unit_text);
  if (!printed || (!unit_text.empty() && !unit)) return {};
  if (!unit) return {*printed};
  return {printed->scaled(unit->scale), unit->dimension};
}

/// What all of a row's series have in common.
struct Shared {
  Reading reading{};
  NamedSizes sizes{};
  std::string parameters{};
  std::string transposes{};
  std::string skip{};
  Tiling tiling{};
  double passes = 1;  ///< How often the bytes that a rate counts are moved.
  bool has_batch = false;
  bool uses_tensor_cores = false;
  bool is_profile = false;
};

/// The attributes that mostly come from a format's rules.
void read_implied(Attribute attribute, const std::string& cell, Shared& shared,
                  Importer& importer) {
  using enum Attribute;
  Result& row = shared.reading.row;
  if (attribute == set) row.set = cell;
  if (attribute == trans)
    shared.transposes += is_among(" t true 1 c ", lowercase(cell)) ? 't' : 'n';
  if (attribute == tensor_cores) shared.uses_tensor_cores = cell == "yes";
  if (attribute == tile_rows) shared.tiling.rows = small_count(number_in(cell)).value_or(0);
  if (attribute == tile_cols) shared.tiling.cols = small_count(number_in(cell)).value_or(0);
  if (attribute == k_splits) shared.tiling.k_splits = small_count(number_in(cell)).value_or(1);
  if (attribute == parameters && is_digit(cell[0]))
    shared.reading.parameters = parse_parameters(cell);
  if (attribute == weights && is_figure(cell)) row.bytes = parse_bytes(cell);
  if (attribute == passes) shared.passes = small_count(number_in(cell)).value_or(1);
  if (attribute == looped) row.looped_in_kernel = cell == "yes";
  if (attribute == profile) shared.is_profile = cell == "yes";
  if (attribute == remark) importer.note(cell);
  if (attribute == partial) {
    row.findings.push_back(
        {.id = FindingId::different_output,
         .message = "A partial transpose: " + cell + ".",
         .next_step = "Use it to see what each half of the work costs, not as a transpose."});
  }
  if (attribute == benchmark) {
    row.impl = benchmark_label(cell, shared.sizes);
    row.problem.op = problem_named(row.impl).op;
  }
}

void read_attribute(Attribute attribute, const std::string& cell, Shared& shared,
                    Importer& importer) {
  Reading& reading = shared.reading;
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
      if (cell != "void") row.problem.output_dtype = parse_dtype(cell);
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
      row.kernel = cell == "-" ? "" : cell;
      return;
    case Attribute::device:
      if (number_in(cell)) return;
      row.device =
          lowercase(cell) == "cpu" ? importer.cpu_index() : importer.device_index({.name = cell});
      return;
    case Attribute::batch:
      row.problem.batch = 1;
      for (const std::int64_t size : parse_tensor_shape(cell))
        row.problem.batch *= small_count(static_cast<double>(size)).value_or(1);
      shared.has_batch = true;
      return;
    default:
      read_implied(attribute, cell, shared, importer);
  }
}

void settle_problem(Shared& shared, const ImportHints& hints) {
  Result& row = shared.reading.row;
  Problem& problem = row.problem;
  const std::int64_t batch = problem.batch;
  if (!shared.has_batch) problem.batch = 0;
  shared.sizes.apply_to(problem, hints.shape);
  if (!shared.has_batch) problem.batch = batch;
  if (!problem.dtype && !hints.dtype && !row.impl.empty())
    problem.dtype = problem_named(row.impl).dtype;
  if (problem.weight_dtype == problem.dtype) problem.weight_dtype.reset();
  if (problem.output_dtype == problem.dtype) problem.output_dtype.reset();
  if (shared.uses_tensor_cores && problem.dtype == DType::f32) problem.dtype = DType::tf32;
  if (!shared.transposes.empty()) problem.layout = from_name<Layout>(shared.transposes);
  if (problem.batch == 1 && shared.tiling.rows > 0 && shared.tiling.cols > 0)
    row.tiling = shared.tiling;
}

Shared shared_part(const TableHeader& header, const Cells& cells, std::optional<DecimalMark> mark,
                   std::size_t gpu, Importer& importer) {
  Shared shared{.reading = {.row = {.device = gpu}}};
  Result& row = shared.reading.row;
  for (const AttributeColumn& column : header.attributes) {
    if (column.attribute == Attribute::skip) shared.skip = cells[column.index];
  }
  if (!shared.skip.empty()) throw InputError(shared.skip);
  for (const auto& [index, attribute, is_parameter] : header.attributes) {
    const std::string& cell = cells[index];
    const std::string& name = header.names[index];
    if (cell.empty()) continue;
    if (attribute != Attribute::unknown) {
      read_attribute(attribute, cell, shared, importer);
    } else if (const auto outcome = outcome_in(name, cell)) {
      row.verified = *outcome && row.verified != false;
    } else if (is_parameter && !holds_outcomes(name) &&
               (!contains(cell, ".") || cell.ends_with(".0"))) {
      shared.parameters += fmt::format("{}{}={}", shared.parameters.empty() ? "" : " ", name, cell);
    }
  }
  for (const auto& [index, slot] : header.sizes)
    shared.sizes.set(slot, with_decimal_point(cells[index], mark));
  settle_problem(shared, importer.hints());
  const ImportHints& hints = importer.hints();
  if (header.sizes.size() == 1 && header.sizes[0].slot == SizeSlot::rows && !hints.op &&
      hints.shape.empty() && importer.mentioned.op == Op::gemm) {
    throw ImportStopped(
        "it has m, but no n or k; add --shape MxNxK, or --op gemm if they are equal");
  }
  const bool is_copy = importer.hints().op.value_or(row.problem.op) == Op::copy;
  const double passes = header.bytes_are_a_buffer && is_copy ? 2 : 1;
  for (const FigureColumn& column : header.amounts) {
    const auto [printed, dimension] = figure_in(mark, cells, column);
    // The sizes are more exact than a count of two or three digits.
    const bool is_rounded = printed.error > 0.004 && row.problem.shape.size() >= 3;
    if (dimension == Dimension::flops && !is_rounded) row.flops = Flops{printed.value};
    if (dimension == Dimension::bytes) row.bytes = Bytes{printed.value * passes};
    if (dimension == Dimension::frequency) row.clock = Hertz{printed.value};
  }
  return shared;
}

void apply_label(const std::string& label, Result& row, Importer& importer) {
  if (label.empty()) return;
  // Sizes may run across the table: "n=128", "n=512".
  if (const std::size_t sign = label.find('=');
      sign != std::string::npos && row.problem.shape.empty() && size_slot(label.substr(0, sign))) {
    row.problem.shape = parse_shape(label.substr(sign + 1));
    return;
  }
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

void read_series(const TableHeader& header, const Cells& cells, std::optional<DecimalMark> mark,
                 const Series& series, const Shared& shared, Importer& importer) {
  Reading reading = shared.reading;
  bool has_failed = reading.row.verified == false;
  for (const FigureColumn& column : series.figures) {
    const auto [printed, dimension] = figure_in(mark, cells, column);
    if (!(printed.value > 0)) {
      has_failed |= tells_of_failure(cells[column.index]) || number_in(cells[column.index]) == 0;
      continue;
    }
    if (dimension == Dimension::flop_rate) {
      reading.flop_rate = printed;
    } else if (dimension == Dimension::bandwidth) {
      reading.bandwidth = printed.scaled(shared.passes);
    } else if (dimension == Dimension::token_rate) {
      reading.token_rate = printed;
    } else if (dimension == Dimension::time || (!dimension && column.is_time)) {
      reading.time = printed;
      reading.time_has_unit = dimension.has_value();
    } else if (!dimension) {
      throw ImportStopped(fmt::format(
          "the column {} has no unit; add --rate-unit, such as TFLOPS or GB/s, or --time-unit",
          in_quotes(header.names[column.index])));
    }
  }
  if (!reading.time && !reading.flop_rate && !reading.bandwidth && !reading.token_rate) {
    const std::size_t index = series.figures.front().index;
    const std::string cell =
        fmt::format("its {} is {}", in_quotes(header.names[index]), in_quotes(cells[index]));
    if (!has_failed) throw InputError(cell + ", not a number above zero");
    importer.note("A row counts as failed where " + cell + ".");
    reading.row.verified = false;
  }
  if (header.bytes_are_a_buffer) count_passes(reading, importer);
  apply_label(series.label, reading.row, importer);
  importer.add(std::move(reading));
}

bool is_summary(const std::string& first_cell) {
  const auto words = name_words(first_cell);
  return words.size() == 1 &&
         contains(" total totals sum average avg mean geomean ", ' ' + words[0] + ' ');
}

void note_unused_columns(const TableHeader& header, const Cells& cells, Importer& importer) {
  std::vector<std::string> names;
  for (const auto& [index, attribute, is_parameter] : header.attributes) {
    if (attribute == Attribute::unknown && index < header.own && !cells[index].empty() &&
        !is_letter(cells[index].front()) && !outcome_in(header.names[index], cells[index])) {
      names.push_back(in_quotes(header.names[index]));
    }
  }
  if (names.empty()) return;
  importer.note("Not used: the columns " + joined(names, ", ") + ". --columns renames them.");
}

bool names_its_gpu(const TableHeader& header, const Cells& cells) {
  return std::ranges::any_of(header.attributes, [&](const AttributeColumn& column) {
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
  // Several copies are one yardstick.
  const auto kernel_of = [&](std::size_t i) -> const std::string& {
    return rows[i].impl == impl::copy ? rows[i].impl : rows[i].kernel;
  };
  if (!tells_apart(rows, kernel_of)) return;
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

/// `--shape` describes one kernel, and a profile lists them all.
void keep_described_kernels(std::vector<Result>& rows, Importer& importer) {
  const ImportHints& hints = importer.hints();
  if (rows.size() < 2 || (hints.shape.empty() && !hints.flops && !hints.bytes)) return;
  std::erase_if(
      rows, [&](const Result& row) { return !hints.op || problem_named(row.impl).op != hints.op; });
  if (rows.size() != 1)
    throw InputError(
        "the flags describe one kernel, and it lists several; keep only the header and that "
        "kernel's line");
  importer.note("The flags are taken to describe " + in_quotes(rows[0].impl) +
                "; the other kernels are left out.");
}

}  // namespace

const TableHeader& RowReader::roles_of(std::string_view line, LabelledCells& row, std::size_t table,
                                       std::string_view unit) {
  const std::size_t printed = row.labels.size();
  format_.complete(line, row);
  // Table 0 is a guess at a header, of which only the last is kept.
  const std::string key =
      table == 0
          ? ""
          : fmt::format("{}\n{}", table, fmt::join(std::span(row.labels).subspan(row.own), "\n"));
  const auto [place, is_new] = headers_.try_emplace(key);
  if (!is_new && table != 0) return place->second;
  Cells names = row.labels;
  for (std::size_t i = 0; i < printed; ++i) names[i] = format_.renamed(names[i]);
  ImportHints hints = importer_.hints();
  if (const auto given = unit_named(unit); given && !hints.time_unit && !hints.rate_unit) {
    (given->dimension == Dimension::time ? hints.time_unit : hints.rate_unit) = given;
    if (table != 0)
      importer_.note(fmt::format(
          "Figures without a unit are taken as {}; use --time-unit or --rate-unit to change that.",
          unit));
  }
  return place->second = understand_header(std::move(names), row.cells, row.own, hints);
}

void RowReader::read(const Line& line, const TableHeader& header, const Cells& cells,
                     std::optional<DecimalMark> mark) {
  if (!gpu_) gpu_ = importer_.read_surroundings(text_, names_its_gpu(header, cells));
  if (std::exchange(noted_, &header) != &header) note_unused_columns(header, cells, importer_);
  importer_.attempt(line, [&] {
    if (is_summary(cells.front())) throw InputError("it sums up other rows");
    const Shared shared = shared_part(header, cells, mark, *gpu_, importer_);
    is_profile_ = is_profile_ || shared.is_profile;
    for (const Series& series : header.series) {
      importer_.attempt(line, [&] { read_series(header, cells, mark, series, shared, importer_); });
    }
    parameters_.resize(importer_.run().results.size(), shared.parameters);
  });
}

void RowReader::finish() {
  std::vector<Result>& rows = importer_.run().results;
  promote_rival_kernels(rows);
  tell_rows_apart(rows, parameters_);
  if (is_profile_) keep_described_kernels(rows, importer_);
  if (std::ranges::any_of(rows, &Result::looped_in_kernel)) {
    std::ranges::stable_partition(rows, [](const Result& row) { return !row.looped_in_kernel; });
  }
}

}  // namespace headroom::importing
