#include <fmt/core.h>

#include <algorithm>

#include "diagnose/findings/findings.hpp"
#include "diagnose/wording.hpp"
#include "model/format.hpp"

namespace headroom::diagnosis {
namespace {

Finding as_yardstick(const Row& row) {
  const auto& peak = row.device.peaks.dram;
  const Bandwidth rate = row.work.bytes() / row.result.seconds;
  return {.id = FindingId::at_limit,
          .basis = row.basis(),
          .message = fmt::format("This plain {} is the yardstick: {}{}. It moves a {}'s bytes "
                                 "without doing its work, so it sets the limit for one.",
                                 row.result.impl, to_text(rate),
                                 peak ? ", " + percent(rate / *peak) + " of the DRAM peak" : "",
                                 name_of(row.result.problem.op)),
          .next_step = "Compare kernels with this, not with the peak.",
          .evidence = {{"rate", rate.value}}};
}

/// A limit is the best that was seen or promised, and a kernel can do a little better.
const char* why_faster(const Row& row) {
  switch (row.limit->source) {
    case RoofSource::yardstick:
      return " It beats the yardstick, whose access pattern is not the best at this size.";
    case RoofSource::ceiling:
      return " It beats the ceiling: the probe ran at a worse moment, or in a worse pattern.";
    case RoofSource::peak:
      break;
  }
  return " A clock boosted past the advertised one explains the excess.";
}

}  // namespace

std::optional<Finding> at_limit(const Row& row, std::span<const Finding> others) {
  if (row.fraction() < near_limit) return std::nullopt;
  const bool against_dram = row.limit->source != RoofSource::yardstick && !row.limit->cache;
  const bool contradicted = std::ranges::any_of(others, [&](const Finding& other) {
    if (other.id == FindingId::cache_resident) return against_dram;
    // The limit already allows for a measured clock.
    return other.id == FindingId::launch_bound || other.id == FindingId::different_output ||
           (other.id != FindingId::clock_drop && other.max_speedup > 1 / (1 - notable_loss));
  });
  if (contradicted) return std::nullopt;
  if (row.yardstick == &row.result) return as_yardstick(row);
  if (row.is_terse) return Finding{.id = FindingId::at_limit, .basis = row.basis()};

  const bool is_memory = row.bound_by(Bound::memory);
  return Finding{
      .id = FindingId::at_limit,
      .basis = row.basis(),
      .message =
          fmt::format("{}-bound, and at the limit: {} is {} of {}.{}",
                      is_memory ? "Memory" : "Compute", rate_text(row), percent(row.fraction()),
                      limit_text(row), row.fraction() > row.noise() ? why_faster(row) : ""),
      .next_step = cures_text(
          row, is_memory ? "To go faster, move fewer bytes: a narrower type, or fused kernels."
                         : "To go faster, do less arithmetic, or use a narrower type."),
      .evidence = {{"limit_seconds", row.limit->time.value}}};
}

}  // namespace headroom::diagnosis
