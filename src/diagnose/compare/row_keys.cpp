#include "diagnose/compare/row_keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>

#include "diagnose/compare/rows.hpp"
#include "headroom/trace.hpp"
#include "model/format.hpp"
#include "model/statistics.hpp"
#include "record/repetitions.hpp"

namespace headroom::diagnosis {
namespace {

int code_of(const auto& value) { return value ? static_cast<int>(*value) : -1; }

std::string launch_key(const Result& row) {
  if (!row.launch) return "";
  return fmt::format("{} {}", fmt::join(row.launch->grid, "x"), fmt::join(row.launch->block, "x"));
}

std::string strides_key(const Problem& problem) {
  std::string key;
  for (const Strides& strides : problem.strides) key += fmt::format(" {}", strides.row.value_or(0));
  return key;
}

/// All but the shape and the strides.
std::string problem_key(const Problem& problem) {
  // The first release read "int8" as u8.
  const auto dtype = problem.dtype == DType::i8 ? DType::u8 : problem.dtype;
  return fmt::format("{} {} {} {} {} {} {} {}", name_of(problem.op), code_of(dtype),
                     code_of(problem.weight_dtype), code_of(problem.output_dtype),
                     code_of(problem.accumulate), code_of(problem.layout), name_of(problem.fill),
                     order_text(problem.order));
}

/// A fix to a program changes its grids, shapes and types, so only the closest likeness has them.
std::string traced_key(const Result& row, Likeness likeness) {
  const Traced& traced = *row.traced;
  const Problem& problem = row.problem;
  const bool is_transfer = traced.activity != Activity::kernel;
  if (likeness == Likeness::same_kind) {
    return traced.gemm   ? "\ngemm"
           : is_transfer ? fmt::format("\n{}", name_of(traced.activity))
                         : row.impl;
  }
  const std::string code = traced.gemm ? problem_key(problem) : row.impl + '\n' + row.kernel;
  if (likeness == Likeness::same_code) return code;
  const std::string size = traced.gemm ? fmt::format("{} {}", to_text(problem.shape), problem.batch)
                           : is_transfer ? to_text(row.bytes.value_or(Bytes{}))
                                         : launch_key(row);
  return code + '\n' + size;
}

std::string name_key(const Result& row, Likeness likeness) {
  const Problem& problem = row.problem;
  const bool is_close = likeness == Likeness::same;
  const bool is_imported = row.origin == Origin::imported;
  // A known op's kernel and tiles are the implementation's choice; a custom row has no other name.
  // The set of a suite only sorts its rows; any other set says what ran.
  return fmt::format("{} {} {} {} {} {} {}\n{}\n{}\n{}\n{}", problem_key(problem),
                     fmt::join(problem.shape, "x"), problem.batch, code_of(row.timing),
                     row.bare_flop_rate   ? 'f'
                     : row.bare_bandwidth ? 'b'
                                          : 't',
                     row.looped_in_kernel, is_imported && row.tiling ? row.tiling->k_splits : 1,
                     row.impl, problem.op == Op::custom ? row.kernel : "",
                     is_close || is_imported || row.inspection ? row.set : "",
                     is_close && is_imported ? launch_key(row) + strides_key(problem) : "");
}

/// An amount that came from a printed rate and time is off by their rounding, so it takes the
/// value of a near one that came before.
double snapped(double amount, std::set<double>& known) {
  constexpr double rounding = 0.02;
  auto nearest = known.lower_bound(amount);
  if (nearest != known.begin() &&
      (nearest == known.end() || amount - *std::prev(nearest) < *nearest - amount)) {
    --nearest;
  }
  if (nearest != known.end() && std::abs(*nearest - amount) <= rounding * amount) return *nearest;
  known.insert(amount);
  return amount;
}

}  // namespace

std::string RowKeys::key_of(const Result& row, Likeness likeness) {
  if (row.traced) return traced_key(row, likeness);
  std::string name = name_key(row, likeness);
  if (!is_sized_by_its_work(row)) return name;
  // Narrowed, since repetitions whose work is a rate times a time differ in their last digits.
  const double bytes = static_cast<float>(row.bytes.value_or(Bytes{}).value);
  const double flops = static_cast<float>(row.flops.value_or(Flops{}).value);
  if (likeness == Likeness::same) return fmt::format("{}\n{} {}", name, bytes, flops);
  auto& [known_bytes, known_flops] = amounts_[name];
  return fmt::format("{}\n{} {}", name, snapped(bytes, known_bytes), snapped(flops, known_flops));
}

void merge_repetitions(Run& run) {
  RowKeys keys;
  std::unordered_map<std::string, std::size_t> places;
  std::map<std::size_t, std::vector<double>> bare_costs;
  std::size_t kept = 0;
  for (Result& row : run.results) {
    // The launches of a profile may differ in their arguments, which it does not give.
    if (row.origin == Origin::imported && row.counters.empty() && !row.launch) {
      const auto [place, is_new] =
          places.try_emplace(fmt::format("{} {}", row.device, keys.key_of(row)), kept);
      if (!is_new) {
        Result& first = run.results[place->second];
        add_repetition(first, row);
        if (row.is_rate_only()) {
          bare_costs.try_emplace(place->second, 1, cost_of(first))
              .first->second.push_back(cost_of(row));
        }
        continue;
      }
    }
    if (&row != &run.results[kept]) run.results[kept] = std::move(row);
    ++kept;
  }
  if (kept == run.results.size()) return;
  run.results.resize(kept);
  for (Result& row : run.results) {
    if (row.origin == Origin::imported) take_median_of_samples(row);
  }
  for (const auto& [place, costs] : bare_costs) {
    Result& row = run.results[place];
    const double factor = cost_of(row) / median(costs);
    if (row.bare_flop_rate) row.bare_flop_rate = *row.bare_flop_rate * factor;
    if (row.bare_bandwidth) row.bare_bandwidth = *row.bare_bandwidth * factor;
    for (const double cost : costs) row.samples.emplace_back(cost);
  }
}

}  // namespace headroom::diagnosis
