#include <fmt/core.h>

#include <algorithm>

#include "diagnose/alignment.hpp"
#include "diagnose/findings/findings.hpp"
#include "diagnose/limit.hpp"
#include "diagnose/tiling.hpp"
#include "diagnose/wording.hpp"
#include "model/format.hpp"
#include "model/peaks.hpp"
#include "model/text.hpp"

namespace headroom::diagnosis {
namespace {

/// The factor by which the row trails its limit once its known causes are allowed for.
double remainder_of(const Row& row, std::span<const Finding> others) {
  double remainder = 1 / row.fraction();
  for (const Finding& other : others) {
    // A switch of kernel repeats the cause of the switch; the limit allows for a measured clock.
    const bool counted = other.id == FindingId::kernel_switch ||
                         (other.id == FindingId::clock_drop && row.result.clock);
    if (!counted) remainder /= other.max_speedup.value_or(1);
  }
  return remainder;
}

/// Heads off the usual ways to misread a compute-bound figure.
std::string caveats(const Row& row) {
  if (!row.bound_by(Bound::compute)) return {};
  const auto& peaks = row.device.peaks.math;
  const Problem& problem = row.result.problem;
  if (!is_tensor(*row.unit)) {
    if (problem.op == Op::gemm || !(row.work.bytes().value > 0)) return {};
    return fmt::format(" Its {} says nothing about memory.",
                       to_text(row.work.bytes() / row.result.seconds));
  }
  if (row.limit->source != RoofSource::peak) return {};
  const FlopRate peak = peaks.at(*row.unit).rate;
  if (row.fp16_accumulation_inferred) return " That peak is for FP16 accumulation.";
  if (const auto acc16 = peaks.find(MathUnit::tensor_fp16_acc16);
      problem.dtype == DType::f16 && !problem.accumulate && acc16 != peaks.end() &&
      acc16->second.rate > peak) {
    return fmt::format(" That assumes FP32 accumulation; with FP16 the peak is {}.",
                       to_text(acc16->second.rate));
  }
  if (row.device.spec.capability >= Capability{8, 0} && row.unit != MathUnit::tensor_fp64) {
    return fmt::format(" That peak is dense; {} assumes sparsity.", to_text(2 * peak));
  }
  return {};
}

std::string deciding_measurement(const Row& row) {
  const bool is_gpu = row.device.kind == DeviceKind::cuda;
  if (is_gpu && row.limit->time < quickest_launch) {
    return fmt::format("Time a larger size: at the limit this one takes {}, less than a launch.",
                       to_text(row.limit->time));
  }
  if (unaligned_sizes(row) != 0 && row.aligned_neighbour == nullptr &&
      row.experiment(ExperimentKind::padded) == nullptr) {
    return "Test its alignment: " + padding_text(row.result.problem, *padded_shape(row)) + ".";
  }
  if (const auto delay = launch_delay(row.device);
      delay && row.is_cold() && row.bound_by(Bound::compute) && *delay > 0.1 * row.result.seconds) {
    return fmt::format("Time a larger size: an empty launch alone is {} of this one.",
                       percent(*delay / row.result.seconds));
  }
  if (is_tiled_gemm(row) && row.result.kernel.empty() && !row.result.tiling) {
    double share = 0;
    for (const Extent tile : usual_tiles) share = std::max(share, waves_at(row, tile).share());
    if (share < near_limit && row.fraction() <= share) {
      return fmt::format(
          "Find the kernel's tile: the usual ones would lose {} or more to overhang and to the "
          "last wave.",
          percent(1 - share));
    }
  }
  if (row.bound_by(Bound::compute)) {
    constexpr double below_any_clock = 0.25;
    if (is_gpu && !row.result.clock && row.fraction() > below_any_clock) {
      return row.result.problem.op == Op::gemm || is_tensor(*row.unit)
                 ? "Measure the clock while it runs: it may have dropped."
                 : "The peak needs an FMA in every slot, at full clock. Count the other "
                   "instructions, and measure the clock.";
    }
  } else if (row.yardstick == nullptr && row.result.problem.op != Op::fma &&
             !contains(lowercase(row.result.impl), "copy") && row.result.problem.op != Op::copy) {
    return "Time a plain copy of the same size: it shows how much of this gap can be closed.";
  }
  return is_gpu ? "Profile it: ncu --csv --set full PROGRAM | headroom explain"
                : "The cache and pipeline counters of `perf stat` would say why.";
}

}  // namespace

std::optional<Finding> below_limit(const Row& row, std::span<const Finding> others) {
  const double remainder = remainder_of(row, others);
  const bool has_cause = remainder < 1 / row.fraction();
  // After a cause that dwarfs it, a small remainder would only distract.
  constexpr double small_remainder = 1.5;
  const bool is_dwarfed = remainder < small_remainder && remainder * remainder * row.fraction() < 1;
  if (row.fraction() >= near_limit || (has_cause && 1 / remainder >= near_limit) || is_dwarfed)
    return std::nullopt;
  if (has(others, FindingId::launch_bound) || has(others, FindingId::different_output))
    return std::nullopt;
  if (row.is_terse) {
    return Finding{.id = FindingId::below_limit, .basis = row.basis(), .max_speedup = remainder};
  }
  return Finding{
      .id = FindingId::below_limit,
      .basis = row.basis(),
      .message = fmt::format(
          "{}-bound: {} is {} of {}.{}{}", row.bound_by(Bound::memory) ? "Memory" : "Compute",
          rate_text(row), percent(row.fraction()), limit_text(row), caveats(row),
          has_cause ? " The other findings leave " + times(remainder) + " unexplained." : ""),
      .next_step = cures_text(row, deciding_measurement(row)),
      .evidence = {{"limit_seconds", row.limit->time.value}},
      .ruled_out = cleared_suspects(row),
      .max_speedup = remainder};
}

}  // namespace headroom::diagnosis
