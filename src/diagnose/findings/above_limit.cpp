#include <fmt/core.h>

#include <algorithm>

#include "diagnose/findings/findings.hpp"
#include "diagnose/limit.hpp"
#include "diagnose/wording.hpp"
#include "model/format.hpp"

namespace headroom::diagnosis {
namespace {

/// No cache is this many times as fast as the DRAM behind it.
constexpr double fastest_cache = 16;
/// With no peak to go by, a ceiling beaten by this factor was not the device's best.
constexpr double far_beyond = 1.5;

constexpr const char* check_the_timer =
    "The timer probably stopped before the GPU did: synchronize before reading it, or use CUDA "
    "events. Check too that the launch succeeded and that the result is right.";

std::optional<Finding> beyond_arithmetic(const Row& row) {
  const auto highest = row.unit ? highest_rate(row, *row.unit) : std::nullopt;
  const FlopRate rate = row.work.flops / row.result.seconds;
  if (!highest || !(rate > *highest)) return std::nullopt;
  const FlopRate peak = row.device.peaks.math.at(*row.unit).rate;
  const bool other_unit_fits = only_explained_by(row, MathUnit::tensor_fp16_acc16) ||
                               only_explained_by(row, MathUnit::tensor_tf32);
  return Finding{
      .id = FindingId::above_limit,
      .basis = row.basis(),
      .message =
          fmt::format("{} is {} the {} {} peak, more than a boosted clock can explain.",
                      to_text(rate), times(rate / peak), to_text(peak), unit_text(*row.unit)),
      .next_step = other_unit_fits ? "Check the type, the accumulator and the count of operations. "
                                     "Then check that the timer waits for the GPU."
                                   : check_the_timer,
      .evidence = {{"rate", rate.value}, {"peak", peak.value}}};
}

/// The bytes that must cross the memory bus while the timer runs.
Bytes least_dram_traffic(const Row& row) {
  if (row.result.looped_in_kernel || row.result.is_rate_only()) return {};
  const Bytes size = largest_likely_cache(row.device);
  // A cold cache serves no reads, but the last writes may still be in it when the timer stops.
  return row.work.bytes() - std::min(size, row.is_cold() ? row.work.written : row.work.bytes());
}

std::optional<Finding> beyond_memory(const Row& row) {
  const auto& peak = row.device.peaks.dram;
  if (!peak) return std::nullopt;
  const Bandwidth rate = row.work.bytes() / row.result.seconds;
  const bool cache_explains = least_dram_traffic(row) / row.result.seconds <= *peak * row.noise() &&
                              rate <= *peak * fastest_cache;
  if (cache_explains) return std::nullopt;
  return Finding{
      .id = FindingId::above_limit,
      .basis = row.basis(),
      .message = fmt::format("{} is {} the {} DRAM peak, more than a cache can explain{}.",
                             to_text(rate), times(rate / *peak), to_text(*peak),
                             row.result.is_rate_only() ? "" : " for " + to_text(row.work.bytes())),
      .next_step = check_the_timer,
      .evidence = {{"rate", rate.value}, {"peak", peak->value}}};
}

std::optional<Finding> beyond_ceiling(const Row& row) {
  if (!row.limit || row.limit->source != RoofSource::ceiling || row.fraction() < far_beyond) {
    return std::nullopt;
  }
  const bool has_peak = row.bound_by(Bound::compute) ? row.device.peaks.math.contains(*row.unit)
                                                     : row.device.peaks.dram.has_value();
  if (has_peak || cache_resident(row)) return std::nullopt;
  return Finding{
      .id = FindingId::above_limit,
      .message = fmt::format("{} is {} {}. Either the work is miscounted, or the machine was busy "
                             "when the ceiling was measured.",
                             rate_text(row), times(row.fraction()), limit_text(row)),
      .next_step = "Measure the ceilings again on a quiet machine.",
      .evidence = {{"fraction_of_limit", row.fraction()}}};
}

}  // namespace

std::optional<Finding> above_limit(const Row& row) {
  if (auto finding = beyond_arithmetic(row)) return finding;
  if (auto finding = beyond_memory(row)) return finding;
  return beyond_ceiling(row);
}

}  // namespace headroom::diagnosis
