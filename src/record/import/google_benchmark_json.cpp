#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "model/parse.hpp"
#include "model/text.hpp"
#include "record/import/json_values.hpp"
#include "record/import/naming.hpp"
#include "record/import/readers.hpp"
#include "record/repetitions.hpp"

// Google Benchmark's --benchmark_format=json. A name is "function/argument/key:value/...", and the
// user's counters are members like any other.
namespace headroom::importing {
namespace {

/// Counters name their sizes, so they outrank the arguments, whose order is anyone's guess.
void read_problem(const Json& benchmark, std::string_view name, Result& row) {
  NamedSizes sizes;
  row.impl = benchmark_label(name, sizes);
  for (const auto& [key, counter] : benchmark.get_ref<const Json::object_t&>()) {
    const auto size = contains(key, "_time") ? std::nullopt : number_at(benchmark, key);
    if (const auto slot = size >= 1 ? size_slot(key) : std::nullopt)
      sizes.set(*slot, fmt::format("{}", *size));
  }
  row.problem = problem_named(row.impl);
  sizes.apply_to(row.problem);
}

void read_figures(const Json& benchmark, std::string_view name, Reading& reading) {
  const std::string_view unit_text = text_at(benchmark, "time_unit");
  const auto unit = unit_named(unit_text.empty() ? "ns" : unit_text);
  const auto real = figure_at(benchmark, "real_time");
  if (!real || !unit || unit->dimension != Dimension::time) throw InputError("it has no time");
  reading.time = {*real * unit->scale};

  // Rates are by the CPU's time, unless the benchmark asked otherwise.
  const bool is_by_real = contains(name, "/real_time") || contains(name, "/manual_time");
  const double to_real = is_by_real ? 1 : figure_at(benchmark, "cpu_time").value_or(*real) / *real;
  if (const auto rate = figure_at(benchmark, "bytes_per_second")) {
    reading.bandwidth = {*rate * to_real};
  }
  if (reading.row.problem.op != Op::custom && !reading.row.problem.shape.empty()) return;
  for (const auto& [key, counter] : benchmark.get_ref<const Json::object_t&>()) {
    const auto counted = counter.is_number() ? unit_named(key) : std::nullopt;
    if (const auto rate = figure_at(benchmark, key);
        counted && counted->dimension == Dimension::flop_rate && rate) {
      reading.flop_rate = {*rate * counted->scale * to_real};
      break;
    }
  }
}

/// It prints a counter's 0 / 0 as a bare NaN, which JSON does not allow.
std::string with_nulls(std::string_view json) {
  std::string text(json);
  for (const std::string_view word : {"\": NaN", "\": -NaN", "\": Infinity", "\": -Infinity"}) {
    std::string blank = "\":null";
    blank.resize(word.size(), ' ');
    for (std::size_t at = 0; (at = find_in_long(text, word, at)) != std::string::npos;) {
      text.replace(at, word.size(), blank);
    }
  }
  return text;
}

class BenchmarkReader {
 public:
  explicit BenchmarkReader(Importer& importer)
      : importer_(importer), gpu_(importer.device_index({})) {}

  void read(const Json& benchmark) {
    if (!benchmark.is_object()) throw InputError("it is not an object");
    std::string_view name = text_at(benchmark, "name");
    std::string_view statistic = text_at(benchmark, "aggregate_name");
    for (const std::string_view suffix : {"_mean", "_median", "_stddev", "_cv"}) {
      const bool may_be_aggregate = text_at(benchmark, "run_type") != "iteration";
      if (!may_be_aggregate || !name.ends_with(suffix)) continue;
      statistic = suffix.substr(1);
      name.remove_suffix(suffix.size());
    }
    const Source source = statistic.empty()       ? Source::repetition
                          : statistic == "median" ? Source::median
                          : statistic == "mean"   ? Source::mean
                                                  : Source::other;
    const auto known = rows_.find(std::string(name));
    if (source == Source::other || (known != rows_.end() && source < known->second.source)) return;
    if (is_true_at(benchmark, "skipped")) {
      throw InputError("it says " + in_quotes(text_at(benchmark, "skip_message")));
    }
    Reading reading{.row = {.device = gpu_}};
    read_problem(benchmark, name, reading.row);
    if (is_true_at(benchmark, "error_occurred")) {
      importer_.note(fmt::format("{} failed: {}.", in_quotes(name),
                                 in_quotes(text_at(benchmark, "error_message"))));
      reading.row.verified = false;
    } else {
      read_figures(benchmark, name, reading);
    }
    importer_.add(std::move(reading));

    std::vector<Result>& results = importer_.run().results;
    if (known == rows_.end()) {
      rows_.emplace(name, Row{results.size() - 1, source});
      return;
    }
    Result& earlier = results[known->second.index];
    if (std::exchange(known->second.source, source) == Source::repetition) {
      add_repetition(earlier, results.back());
    } else {
      earlier = std::move(results.back());
    }
    results.pop_back();
  }

 private:
  /// Where a benchmark's time comes from, the least telling first.
  enum class Source { other, mean, median, repetition };
  struct Row {
    std::size_t index = 0;
    Source source = Source::other;
  };

  Importer& importer_;
  std::size_t gpu_;
  std::unordered_map<std::string, Row> rows_;
};

}  // namespace

bool read_google_benchmark_json(std::string_view json, Importer& importer) {
  if (!has_quoted(json, "benchmarks") || has_quoted(json, "schema")) return false;
  BenchmarkReader reader(importer);
  const Json document =
      parse_json(with_nulls(json), items_of("benchmarks", [&](const Json& benchmark) {
                   importer.attempt(text_at(benchmark, "name"), [&] { reader.read(benchmark); });
                 }));
  std::ranges::for_each(importer.run().results, take_median_of_samples);
  // Some harnesses add the GPU to the context.
  if (const Json* context = member_of(document, "context")) {
    for (const std::string_view key : {"gpu", "gpu_name", "device", "device_name"}) {
      const std::string_view name = text_at(*context, key);
      if (!name.empty() && !number_in(name)) importer.run().devices.front().name = name;
    }
  }
  return true;
}

}  // namespace headroom::importing
