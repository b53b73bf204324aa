#include "diagnose/limit.hpp"

#include <algorithm>

#include "headroom/inspection.hpp"
#include "model/peaks.hpp"

namespace headroom::diagnosis {
namespace {

// Operations a byte. Below the first any device is memory-bound, and above the others none is.
constexpr double surely_memory_bound = 2;
constexpr double above_every_ridge = 150;
constexpr double above_every_tensor_ridge = 600;

// Consumer cards run well above their advertised boost clock while they are cool.
constexpr double consumer_boost = 1.25;
constexpr double other_boost = 1.1;

std::optional<Limit> memory_limit(const Row& row) {
  const Bytes bytes = row.work.bytes();
  if (!(bytes.value > 0)) return std::nullopt;
  if (const Result* yardstick = row.yardstick) {
    const Seconds time = yardstick->seconds * (bytes / yardstick->bytes.value_or(bytes));
    return Limit{time, Bound::memory, RoofSource::yardstick};
  }
  if (const auto& inspection = row.result.inspection; inspection && inspection->yardstick) {
    return Limit{*inspection->yardstick, Bound::memory, RoofSource::yardstick};
  }
  const auto roof =
      row.is_cold() ? dram_roof(row.device, row.work) : warm_roof(row.device, row.work);
  if (!roof) return std::nullopt;
  return Limit{bytes / roof->rate, Bound::memory, roof->source, roof->cache};
}

std::optional<Limit> compute_limit(const Row& row) {
  if (!row.unit || !(row.work.flops.value > 0)) return std::nullopt;
  const auto roof = math_roof(row.device, *row.unit, row.result.clock);
  if (!roof) return std::nullopt;
  return Limit{row.work.flops / roof->rate, Bound::compute, roof->source};
}

std::optional<Limit> longer_limit(const Row& row) {
  const auto memory = memory_limit(row);
  const auto compute = compute_limit(row);
  if (memory && compute) return memory->time > compute->time ? memory : compute;
  const double flops = row.work.flops.value;
  const double bytes = row.work.bytes().value;
  if (flops <= surely_memory_bound * bytes) return memory;
  const bool is_plain = row.unit && !is_tensor(*row.unit);
  if (flops >= (is_plain ? above_every_ridge : above_every_tensor_ridge) * bytes) return compute;
  return std::nullopt;
}

}  // namespace

std::optional<Limit> limit_of(const Row& row) {
  if (!(row.result.seconds.value > 0)) return std::nullopt;
  auto limit = longer_limit(row);
  if (limit && limit->roof == Bound::memory && limit->source != RoofSource::yardstick &&
      row.is_cold()) {
    // A lone read of this size would pay for its launch too.
    limit->launch = launch_delay(row.device).value_or(Seconds{});
    limit->time += limit->launch;
  }
  return limit;
}

Bytes largest_likely_cache(const DeviceRecord& device) {
  // No GPU's cache is larger, or holds more than its DRAM delivers in this time.
  constexpr Bytes largest = 128 * mebibyte;
  constexpr Seconds longest_fill{300e-6};
  if (const auto cache = last_level_cache(device)) return cache->size;
  return device.peaks.dram ? std::min(largest, *device.peaks.dram * longest_fill) : largest;
}

std::optional<FlopRate> highest_rate(const Row& row, MathUnit unit) {
  const auto peak = row.device.peaks.math.find(unit);
  if (peak == row.device.peaks.math.end()) return std::nullopt;
  const Spec& spec = row.device.spec;
  const FlopRate at_boost = std::max(peak->second.rate, at_clock(peak->second, spec.clock));
  if (row.result.clock) {
    // The clock is sampled on one SM, so a rate that the advertised clock allows is never doubted.
    return std::max(at_boost, at_clock(peak->second, row.result.clock)) * row.noise();
  }
  const bool is_consumer = spec.segment == "geforce" || spec.segment == "gtx16";
  return at_boost * (is_consumer ? consumer_boost : other_boost);
}

bool only_explained_by(const Row& row, MathUnit faster) {
  if (!row.unit) return false;
  const auto own = highest_rate(row, *row.unit);
  const auto other = highest_rate(row, faster);
  const FlopRate rate = row.work.flops / row.result.seconds;
  return own && other && rate > *own && rate <= *other;
}

std::optional<Seconds> launch_delay(const DeviceRecord& device) {
  const auto found = device.ceilings.delay.find(Delay::launch);
  if (found == device.ceilings.delay.end()) return std::nullopt;
  return found->second;
}

}  // namespace headroom::diagnosis
