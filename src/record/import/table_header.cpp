#include "record/import/table_header.hpp"

#include <algorithm>
#include <cmath>

#include "model/text.hpp"
#include "record/import/outcomes.hpp"

namespace headroom::importing {
namespace {

using Words = std::vector<std::string>;

/// Removes the words of the vocabulary, and says whether there were any.
bool take(Words& words, std::string_view vocabulary) {
  return std::erase_if(words, [&](const auto& word) { return is_among(vocabulary, word); }) > 0;
}

constexpr std::string_view time_words = " time times runtime elapsed duration latency cost ";
constexpr std::string_view rate_words = " rate throughput bandwidth bw perf performance speed ";
constexpr std::string_view filler_words =
    " avg average mean median med in per call iter iteration exec execution kernel effective eff "
    "achieved measured actual compute mem memory of math ";
constexpr std::string_view derived_words =
    " std stddev stdev sd dev deviation var err error noise peak theoretical theory spec speedup "
    "ratio relative pct percent util utilization efficiency diff timestamp start end iqr limit "
    "setup init compile compilation warmup ";
constexpr std::string_view byte_words =
    " size data moved traffic total transfer transferred buffer array ";

Attribute attribute_named(const Words& words) {
  constexpr std::pair<std::string_view, Attribute> vocabularies[] = {
      {" op operation ", Attribute::op},
      {" dtype type datatype precision ", Attribute::dtype},
      {" accumulate accumulator accum acc ", Attribute::accumulate},
      {" layout trans ", Attribute::layout},
      {" timing ", Attribute::timing},
      {" impl implementation library lib name method version variant algorithm algo backend "
       "provider routine function test label ",
       Attribute::impl},
      {" kernel kernelname ", Attribute::kernel},
      {" gpu gpuname device devicename card accelerator ", Attribute::device},
      {" batch batchsize batchcount b bs ", Attribute::batch},
      {" weightdtype weighttype ", Attribute::weight_dtype},
      {" outputdtype outdtype outputtype ", Attribute::output_dtype},
      {" lda ", Attribute::lda},
      {" ldb ", Attribute::ldb},
      {" ldc ", Attribute::ldc},
      {" benchmark ", Attribute::benchmark},
      {" set ", Attribute::set},
      {" transa transb ", Attribute::trans},
      {" tensorcores ", Attribute::tensor_cores},
      {" ctam ", Attribute::tile_rows},
      {" ctan ", Attribute::tile_cols},
      {" splitkslices ", Attribute::k_splits},
      {" parameters ", Attribute::parameters},
      {" weights ", Attribute::weights},
      {" passes ", Attribute::passes},
      {" looped ", Attribute::looped},
      {" partial ", Attribute::partial},
      {" profile ", Attribute::profile},
      {" remark ", Attribute::remark},
      {" skip ", Attribute::skip}};
  const std::string name = joined(words, "");
  for (const auto& [vocabulary, attribute] : vocabularies) {
    if (is_among(vocabulary, name)) return attribute;
  }
  return Attribute::unknown;
}

/// Removes the last unit from the words: "ms", "gb/s", "gb s", "gbs", "bytes per second".
std::optional<WrittenUnit> take_unit(Words& words) {
  for (std::size_t end = words.size(); end > 0; --end) {
    for (std::size_t count = std::min<std::size_t>(3, end); count > 0; --count) {
      const auto last = words.begin() + static_cast<std::ptrdiff_t>(end);
      const auto first = last - static_cast<std::ptrdiff_t>(count);
      std::string text = joined({first, last}, count == 2 ? "/" : "");
      if (is_among(" gbs mbs tbs gibs ", text)) text.insert(text.size() - 1, "/");
      if (text == "t" || text == "b" || text == "min" || text == "op") continue;
      const auto unit = unit_named(text);
      if (!unit || (count > 1 && !is_rate(unit->dimension))) continue;
      words.erase(first, last);
      return unit;
    }
  }
  return std::nullopt;
}

void add_to_series(std::vector<Series>& all, const std::string& label, const FigureColumn& column) {
  const auto is_alike = [&](const FigureColumn& other) {
    return other.is_time == column.is_time && (column.is_time || !other.unit || !column.unit ||
                                               other.unit->dimension == column.unit->dimension);
  };
  for (Series& series : all) {
    if (series.label != label) continue;
    // The same figure again, in another unit, adds nothing.
    if (std::none_of(series.figures.begin(), series.figures.end(), is_alike)) {
      series.figures.push_back(column);
    }
    return;
  }
  all.push_back({label, {column}});
}

/// Beside a mean or a median, the fastest and the slowest time are not implementations.
void drop_extremes(TableHeader& header) {
  const auto is_extreme = [](const Series& series) {
    Words words = name_words(series.label);
    return take(words, " min max minimum maximum best worst p90 p95 p99 total ");
  };
  if (std::ranges::all_of(header.series, is_extreme)) return;
  for (const Series& series : header.series) {
    if (!is_extreme(series)) continue;
    for (const FigureColumn& column : series.figures) header.attributes.push_back({column.index});
  }
  std::erase_if(header.series, is_extreme);
}

/// With no time beside it, a column of "flops" can only be a rate.
void take_count_as_rate(TableHeader& header) {
  for (FigureColumn& column : header.amounts) {
    if (name_words(header.names[column.index]) != Words{"flops"}) continue;
    header.series.push_back({"", {{column.index, WrittenUnit{Dimension::flop_rate}}}});
    column = header.amounts.back();
    return header.amounts.pop_back();
  }
}

/// "GPU time" and "TFLOPS" are one implementation, though their labels differ.
void merge_lone_figures(std::vector<Series>& all) {
  if (all.size() != 2 || (!all[0].label.empty() && !all[1].label.empty())) return;
  std::vector<Series> merged;
  for (const Series& series : all) {
    for (const FigureColumn& column : series.figures) {
      add_to_series(merged, all[0].label + all[1].label, column);
    }
  }
  if (merged.front().figures.size() == all[0].figures.size() + all[1].figures.size()) all = merged;
}

bool add_figure(TableHeader& header, std::size_t index, std::string_view first_cell,
                const ImportHints& hints) {
  Words words = name_words(header.names[index]);
  if (contains(header.names[index], "%") || first_cell.ends_with('%') || take(words, derived_words))
    return false;
  const bool is_count =
      words == Words{"flops"} || words == Words{"ops"} || words == Words{"operations"};
  auto unit = is_count ? WrittenUnit{Dimension::flops} : take_unit(words);
  if (!unit && is_figure(first_cell)) unit = unit_named(quantity_of(first_cell).unit);

  if (unit && unit->dimension != Dimension::time && !is_rate(unit->dimension)) {
    if (unit->dimension == Dimension::bytes) {
      header.bytes_are_a_buffer = std::count(words.begin(), words.end(), "size") > 0;
      take(words, byte_words);
      if (!words.empty()) return false;
    }
    if (unit->dimension == Dimension::frequency && take(words, " mem memory dram ")) return false;
    header.amounts.push_back({index, unit});
    return true;
  }
  if (!first_cell.empty() && !has_digit(first_cell) && !unit && first_cell.size() > 12)
    return false;
  const bool says_time = take(words, time_words) || words == Words{"t"};
  const bool says_rate = take(words, rate_words);
  if (!unit && !says_time && !says_rate) return false;
  const bool is_time = unit ? unit->dimension == Dimension::time : says_time;
  if (!unit) unit = is_time ? hints.time_unit : hints.rate_unit;
  take(words, filler_words);
  take(words, " t ");
  add_to_series(header.series, joined(words, " "), {index, unit, is_time});
  return true;
}

bool may_be_parameter(const std::string& name) {
  constexpr std::string_view bookkeeping_words =
      " run runs rep reps repeat repeats repetition trial iter iters iteration iterations sample "
      "samples round attempt index idx id i no nr seed date time cycles pid temp temperature power "
      "note notes comment comments remarks description commit min max best worst unnamed ";
  Words words = name_words(name);
  return !words.empty() && !take(words, derived_words) && !take(words, bookkeeping_words);
}

/// With a unit from elsewhere, columns such as "cuBLAS" and "Triton" are results. Settings are
/// known by their names, or by whole numbers that stand before the first fraction.
void take_unknown_as_series(TableHeader& header, const Cells& cells, const ImportHints& hints) {
  constexpr std::string_view setting_words =
      " size sizes len length count num dim dims heads head seq seqlen ctx tp ep dp pp threads "
      "blocks stages warps groups experts topk tokens hidden bits h d ";
  const auto unit = hints.time_unit ? hints.time_unit : hints.rate_unit;
  if (header.sizes.empty() && !unit) return;
  const auto is_fraction = [](const std::string& cell) {
    return number_in(cell) && std::fmod(*number_in(cell), 1) != 0;
  };
  const auto first_fraction =
      static_cast<std::size_t>(std::ranges::find_if(cells, is_fraction) - cells.begin());
  std::erase_if(header.attributes, [&](const AttributeColumn& column) {
    const std::string& name = header.names[column.index];
    Words words = name_words(name);
    const bool is_early =
        first_fraction < cells.size() ? column.index < first_fraction : column.index == 0;
    const bool is_setting = !contains(name, "=") && (take(words, setting_words) || is_early);
    const bool may_be_series = column.is_parameter || column.attribute == Attribute::device;
    if (!may_be_series || is_setting || column.index >= header.own ||
        !is_figure(cells[column.index]))
      return false;
    header.series.push_back({lowercase(name), {{column.index, unit, hints.time_unit.has_value()}}});
    return true;
  });
}

}  // namespace

WrittenQuantity quantity_of(std::string_view cell) {
  if (cell.starts_with('~')) cell.remove_prefix(1);
  if (cell.ends_with('*')) cell.remove_suffix(1);
  return split_quantity(cell);
}

bool is_figure(std::string_view cell) {
  const auto [digits, unit] = quantity_of(cell);
  return number_in(digits) && (unit.empty() || unit_named(unit));
}

bool is_derived(const std::string& name) {
  Words words = name_words(name);
  return take(words, derived_words) || take(words, " total ");
}

bool may_head_rows(const std::string& label) {
  Words words = name_words(label);
  const Attribute attribute = attribute_named(words);
  if (size_slot(label) || label == "bytes" || label == "flop") return true;
  if (label == "test" || label == "provider") return true;
  if (attribute == Attribute::impl || attribute == Attribute::device ||
      attribute == Attribute::kernel)
    return false;
  return attribute != Attribute::unknown ||
         (words.size() < 4 && !contains(label, " ") && may_be_parameter(label) &&
          !take_unit(words) && !take(words, time_words) && !take(words, rate_words));
}

TableHeader understand_header(Cells names, const Cells& first_row, std::size_t own,
                              const ImportHints& hints) {
  TableHeader header{.names = std::move(names), .own = own};
  bool has_name = false;
  for (std::size_t i = 0; i < header.names.size(); ++i) {
    const std::string& name = header.names[i];
    const std::string& cell = first_row[i];
    const Words words = name_words(name);
    const bool is_text = !cell.empty() && is_letter(cell.front()) && !outcome_in(name, cell);
    if (words.empty() && (name == "-" || !is_text)) continue;
    Attribute attribute = attribute_named(words);
    if (attribute == Attribute::batch && !has_digit(cell)) attribute = Attribute::unknown;
    const auto slot = contains(name, "=") || is_text ? std::nullopt : size_slot(name);
    const auto cell_unit = unit_named(split_quantity(cell).unit);
    if (slot && !(cell_unit && cell_unit->dimension == Dimension::bytes)) {
      header.sizes.push_back({i, *slot});
    } else if (attribute != Attribute::unknown || !add_figure(header, i, cell, hints)) {
      const bool is_parameter =
          attribute == Attribute::unknown && (words.empty() || may_be_parameter(name));
      // The first column of words names the rows, unless it holds notes or outcomes.
      if (is_parameter && is_text && !has_name && i < own && !holds_outcomes(name))
        attribute = Attribute::impl;
      has_name = has_name || attribute == Attribute::impl;
      header.attributes.push_back({i, attribute, is_parameter && attribute == Attribute::unknown});
    }
  }
  // A table of a device's SMs and bandwidth is its specification.
  const auto is_of_spec = [](const std::string& name) {
    return is_among(" cc #sm ", lowercase(name));
  };
  if (std::ranges::count_if(header.names, is_of_spec) > 1) return {};
  drop_extremes(header);
  merge_lone_figures(header.series);
  if (header.series.empty()) take_count_as_rate(header);
  if (header.series.empty()) take_unknown_as_series(header, first_row, hints);
  return header;
}

}  // namespace headroom::importing
