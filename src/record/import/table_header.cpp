#include "record/import/table_header.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace headroom::importing {
namespace {

using Words = std::vector<std::string>;

/// Removes the words of the vocabulary, and says whether there were any.
bool take(Words& words, std::string_view vocabulary) {
  return std::erase_if(words, [&](const auto& word) { return is_among(vocabulary, word); }) > 0;
}

constexpr std::string_view time_words = " time times runtime elapsed duration latency ";
constexpr std::string_view rate_words = " rate throughput bandwidth bw perf performance speed ";
constexpr std::string_view filler_words =
    " avg average mean median med in per call iter iteration exec execution kernel effective eff "
    "achieved measured actual compute mem memory of ";
constexpr std::string_view derived_words =
    " std stddev stdev sd dev deviation var err error noise peak theoretical theory spec speedup "
    "ratio relative pct percent util utilization efficiency diff timestamp start end ";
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
       "provider routine function benchmark test label ",
       Attribute::impl},
      {" kernel kernelname ", Attribute::kernel},
      {" gpu gpuname device devicename card ", Attribute::device},
      {" batch batchsize batchcount ", Attribute::batch},
      {" weightdtype weighttype ", Attribute::weight_dtype},
      {" outputdtype outdtype outputtype ", Attribute::output_dtype},
      {" lda ", Attribute::lda},
      {" ldb ", Attribute::ldb},
      {" ldc ", Attribute::ldc}};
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
    return take(words, " min max minimum maximum best worst p90 p95 p99 ");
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
  if (!unit && is_figure(first_cell)) unit = unit_named(split_quantity(first_cell).unit);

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

}  // namespace

bool is_figure(std::string_view cell) {
  const auto [digits, unit] = split_quantity(cell);
  return number_in(digits) && (unit.empty() || unit_named(unit));
}

bool may_be_parameter(const std::string& name) {
  constexpr std::string_view bookkeeping_words =
      " run runs rep reps repeat repeats repetition trial iter iters iteration iterations sample "
      "samples round attempt index idx id i no nr seed date time cycles pid temp temperature power "
      "note notes comment comments commit min max best worst unnamed ";
  Words words = name_words(name);
  return !words.empty() && !take(words, derived_words) && !take(words, bookkeeping_words);
}

TableHeader understand_header(Cells names, const Cells& first_row, const ImportHints& hints) {
  TableHeader header{.names = std::move(names)};
  const auto first_cell = [&](std::size_t i) {
    return i < first_row.size() ? std::string_view(first_row[i]) : "";
  };
  for (std::size_t i = 0; i < header.names.size(); ++i) {
    const Words words = name_words(header.names[i]);
    if (words.empty()) continue;
    const Attribute attribute = attribute_named(words);
    const auto slot = size_slot(header.names[i]);
    const auto cell_unit = unit_named(split_quantity(first_cell(i)).unit);
    if (slot && !(cell_unit && cell_unit->dimension == Dimension::bytes)) {
      header.sizes.push_back({i, *slot});
    } else if (attribute != Attribute::unknown || !add_figure(header, i, first_cell(i), hints)) {
      header.attributes.push_back({i, attribute});
    }
  }
  drop_extremes(header);
  merge_lone_figures(header.series);
  if (header.series.empty()) take_count_as_rate(header);
  if (!header.series.empty() || header.sizes.empty()) return header;
  const auto unit = hints.time_unit ? hints.time_unit : hints.rate_unit;
  std::erase_if(header.attributes, [&](const AttributeColumn& column) {
    const bool may_be_series =
        column.attribute == Attribute::unknown || column.attribute == Attribute::device;
    if (!may_be_series || !is_figure(first_cell(column.index))) return false;
    header.series.push_back({lowercase(header.names[column.index]),
                             {{column.index, unit, hints.time_unit.has_value()}}});
    return true;
  });
  return header;
}

}  // namespace headroom::importing
