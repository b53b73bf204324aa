#include "diagnose/row.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <tuple>

#include "diagnose/alignment.hpp"
#include "diagnose/kernel/kernel.hpp"
#include "diagnose/limit.hpp"
#include "diagnose/sweep/dips.hpp"
#include "diagnose/tiling.hpp"
#include "model/statistics.hpp"
#include "model/work.hpp"

namespace headroom::diagnosis {
namespace {

constexpr std::size_t samples_for_spread = 5;
constexpr double least_noise = 0.03;
/// Problems whose work differs by less than this factor should run at one rate.
constexpr double similar_volume = 1.12;
/// No access pattern costs a plain read or copy this much, so beyond it something got in its way.
constexpr double most_yardstick_lag = 1.5;

std::optional<MathUnit> unit_of(const Result& result, const DeviceRecord& device) {
  const Problem& problem = result.problem;
  // Unknown work in a narrow type may use the tensor cores, so theirs is its roof.
  if (problem.op == Op::custom && problem.dtype != DType::f64) {
    return math_unit_of({Op::gemm, problem.dtype, problem.accumulate}, device.peaks);
  }
  return math_unit_of(problem, device.peaks);
}

/// One program has one accumulator, so a single row that only FP16 explains speaks for its fellows.
void infer_accumulators(std::vector<Row>& rows) {
  const auto undecided = [](const Row& row) {
    return row.unit == MathUnit::tensor_fp16 && row.result.problem.dtype == DType::f16 &&
           !row.result.problem.accumulate;
  };
  const auto program = [](const Row& row) {
    return std::pair(row.result.device, std::string_view(row.result.impl));
  };
  const auto rate = [](const Row* row) { return row->work.flops / row->result.seconds; };
  std::map<std::pair<std::size_t, std::string_view>, Row*> too_fast;
  for (Row& row : rows) {
    if (!undecided(row) || !only_explained_by(row, MathUnit::tensor_fp16_acc16)) continue;
    Row*& fastest = too_fast[program(row)];
    if (fastest == nullptr || rate(&row) > rate(fastest)) fastest = &row;
  }
  for (const auto& [name, fastest] : too_fast) fastest->proves_fp16_accumulation = true;
  for (Row& row : rows) {
    if (!undecided(row) || !too_fast.contains(program(row))) continue;
    row.unit = MathUnit::tensor_fp16_acc16;
    row.fp16_accumulation_inferred = true;
  }
}

void link_races(std::vector<Row>& rows) {
  const auto race_of = [](const Result& r) {
    return std::tuple_cat(std::tie(r.problem.shape, r.device, r.timing, r.set),
                          all_but_shape(r.problem));
  };
  struct Entrants {
    const Result* yardstick = nullptr;
    const Result* ours = nullptr;
    const Result* verified = nullptr;
  };
  const auto keep_faster = [](const Result*& fastest, const Result& result) {
    if (fastest == nullptr || result.seconds < fastest->seconds) fastest = &result;
  };
  std::map<decltype(race_of(rows.front().result)), Entrants> races;
  for (const Row& row : rows) {
    const Result& result = row.result;
    const bool is_ours = result.impl == impl::ours && result.verified != false;
    if (!(result.seconds.value > 0)) continue;
    if (is_ours) keep_faster(races[race_of(result)].ours, result);
    if (is_yardstick(result)) keep_faster(races[race_of(result)].yardstick, result);
    if (result.verified == true) keep_faster(races[race_of(result)].verified, result);
  }
  for (Row& row : rows) {
    const auto race = races.find(race_of(row.result));
    if (race == races.end()) continue;
    const auto& [yardstick, ours, verified] = race->second;
    const bool is_disturbed = yardstick != nullptr && verified != nullptr &&
                              yardstick->seconds > most_yardstick_lag * verified->seconds;
    if (!is_disturbed) row.yardstick = yardstick;
    if (is_disturbed && yardstick == &row.result) row.outrun_by = verified;
    if (row.result.impl != impl::ours && !is_yardstick(row.result)) row.ours = ours;
  }
}

/// The one of nearly the same size; else, or if both are, the slower of the two sides.
const Row* fairest_neighbour(const Row& row, const Row* smaller, const Row* larger) {
  const double volume = volume_of(row.result);
  const bool smaller_is_near = smaller && volume < similar_volume * volume_of(smaller->result);
  const bool larger_is_near = larger && volume_of(larger->result) < similar_volume * volume;
  if (smaller_is_near != larger_is_near) return smaller_is_near ? smaller : larger;
  // Rates climb with size, so a far larger problem proves nothing alone.
  if (smaller == nullptr || larger == nullptr) return nullptr;
  return pace_of(smaller->result) < pace_of(larger->result) ? smaller : larger;
}

void link_aligned_neighbours(std::vector<Row>& rows, const Sweep& sweep) {
  constexpr std::size_t rows_for_scatter = 6;
  constexpr double least_doubt = 1.25;
  constexpr double most_doubt = 2;

  std::vector<Row*> aligned;
  std::vector<std::pair<Row*, std::size_t>> unaligned;  // With the count of aligned rows before.
  std::vector<CurvePoint> aligned_curve;
  std::vector<CurvePoint> unaligned_curve;
  for (const std::size_t i : sweep.rows) {
    Row& row = rows[i];
    const bool is_aligned = unaligned_sizes(row) == 0;
    if (is_aligned) {
      aligned.push_back(&row);
    } else {
      unaligned.emplace_back(&row, aligned.size());
    }
    (is_aligned ? aligned_curve : unaligned_curve)
        .push_back({volume_of(row.result), row.result.seconds.value});
  }
  if (aligned.empty() || unaligned.empty()) return;

  const bool has_enough = aligned.size() >= std::min(rows_for_scatter, unaligned.size());
  const double scatter = find_dips(has_enough ? aligned_curve : unaligned_curve).scatter;
  const double doubt = std::exp(chance_deviations(unaligned.size()) * scatter * std::sqrt(2));
  for (const auto& [row, place] : unaligned) {
    const Row* neighbour = fairest_neighbour(*row, place > 0 ? aligned[place - 1] : nullptr,
                                             place < aligned.size() ? aligned[place] : nullptr);
    if (neighbour == nullptr) continue;
    row->aligned_neighbour = neighbour;
    row->neighbour_doubt = std::clamp(doubt, least_doubt, most_doubt);
  }
}

/// The smallest size is taken to have run first, however the table has since been sorted.
/// Live rows are warmed up, and an unaligned one has another reason to be slow.
void link_warm_successor(std::vector<Row>& rows, const Sweep& sweep) {
  Row& first = rows[sweep.rows[0]];
  const Result& next = rows[sweep.rows[1]].result;
  if (first.result.origin != Origin::imported || unaligned_sizes(first) != 0) return;

  if (volume_of(next) >= 2 * volume_of(first.result) && first.result.seconds > 1.5 * next.seconds) {
    first.warm_successor = &next;
  }
}

}  // namespace

Work work_in(const Result& result) {
  Work work = work_of(result.problem).value_or(Work{});
  const Bytes bytes = result.bytes.value_or(work.bytes());
  double written = work.bytes().value > 0 ? work.written / work.bytes() : 0;
  if (result.written && bytes.value > 0) written = std::min(1.0, *result.written / bytes);
  if (is_yardstick(result)) {
    written = result.impl == impl::copy ? 0.5 : 0;
    work.flops = Flops{};
  } else if (result.flops) {
    work.flops = *result.flops;
  }
  return {work.flops, bytes * (1 - written), bytes * written};
}

double Row::noise() const { return 1 + std::max(least_noise, spread); }

double Row::telling_gain() const {
  // A CPU shares its caches and its memory with whatever else is running.
  return noise() * (device.kind == DeviceKind::cpu ? 1.2 : 1.07);
}

const Experiment* Row::experiment(ExperimentKind kind) const {
  const auto found = std::ranges::find(result.experiments, kind, &Experiment::kind);
  return found == result.experiments.end() || !(found->seconds.value > 0) ? nullptr : &*found;
}

std::vector<Row> rows_of(const Run& run, std::span<const Sweep> sweeps) {
  std::vector<Row> rows;
  rows.reserve(run.results.size());
  for (const Result& result : run.results) {
    const DeviceRecord& device = run.devices.at(result.device);
    Row row{.result = result, .device = device, .work = work_in(result)};
    row.unit = unit_of(result, device);
    if (result.inspection) {
      const Arithmetic arithmetic = longest_arithmetic(result, device);
      row.unit = arithmetic.unit;
      row.work.flops = arithmetic.flops;
      row.sources = run.sources;
    }
    if (result.samples.size() >= samples_for_spread) {
      row.spread = statistics_of(values_of(result.samples)).spread;
    }
    rows.push_back(row);
  }
  infer_accumulators(rows);
  link_races(rows);
  for (const Sweep& sweep : sweeps) {
    link_aligned_neighbours(rows, sweep);
    link_warm_successor(rows, sweep);
  }
  for (Row& row : rows) {
    row.limit = limit_of(row);
    row.tiled = tiled_work(row);
  }
  for (const Sweep& sweep : sweeps) fit_tile(rows, sweep);
  return rows;
}

double volume_of(const Result& result) {
  if (result.problem.op == Op::custom) return result.bytes.value_or(Bytes{}).value;
  double volume = 1;
  for (const auto size : result.problem.shape) volume *= static_cast<double>(size);
  return volume;
}

}  // namespace headroom::diagnosis
