#include "record/import/reading.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

namespace headroom::importing {
namespace {

/// Programs count a little differently: MAGMA adds a GEMV's scaling, and CUTLASS a GEMM's.
constexpr double counting_slack = 0.02;
constexpr double gb_in_gib = 1e9 / gibibyte.value;
/// Boosted clocks and caches beat a peak, but by less than this.
constexpr double beyond_any_peak = 4;

/// The time that one of a row's rates implies.
struct ImpliedTime {
  Printed time{};
  bool is_bandwidth = false;
};

std::vector<ImpliedTime> implied_times(const Reading& reading) {
  const Result& row = reading.row;
  std::vector<ImpliedTime> times;
  if (const auto& rate = reading.flop_rate; rate && row.flops > Flops{0}) {
    times.push_back({{row.flops->value / rate->value, rate->error}, false});
  }
  if (const auto& rate = reading.bandwidth; rate && row.bytes > Bytes{0}) {
    times.push_back({{row.bytes->value / rate->value, rate->error}, true});
  }
  return times;
}

/// If the two agree, with "GB" taken in either sense: the time, unless the rate shows it rounded.
std::optional<Printed> merged(Printed time, const ImpliedTime& implied) {
  for (const double factor : {1.0, implied.is_bandwidth ? gb_in_gib : 1.0}) {
    const Printed other = implied.time.scaled(factor);
    if (!agree(time, other)) continue;
    const bool corrects = std::abs(time.value / other.value - 1) > other.error;
    return corrects && other.error < time.error ? other : time;
  }
  return std::nullopt;
}

std::optional<Printed> merged_with_any(Printed time, const std::vector<ImpliedTime>& implied) {
  for (const ImpliedTime& other : implied) {
    if (const auto both = merged(time, other)) return both;
  }
  return std::nullopt;
}

Printed best_time(Reading& reading, const std::vector<ImpliedTime>& implied) {
  if (!reading.time) {
    if (!implied.empty()) return implied.front().time;
    throw ImportStopped(reading.bandwidth
                            ? "the rate is of bytes, and their count is unknown; add --bytes"
                            : "the rate is of operations, and the work has none; add --flops");
  }
  const Printed time = *reading.time;
  for (const double factor : unit_slips) {
    const auto both = merged_with_any(time.scaled(factor), implied);
    if (!both) continue;
    if (factor != 1 && reading.time_has_unit) reading.row.stated_seconds = Seconds{time.value};
    return *both;
  }
  if (reading.time_has_unit) return time;
  throw ImportStopped("the times have no unit; add --time-unit, such as --time-unit ms");
}

bool is_possible(const Result& row, const Peaks& peaks, Seconds time) {
  FlopRate fastest{};
  for (const auto& [unit, peak] : peaks.math) fastest = std::max(fastest, peak.rate);
  const auto allows = [&](const auto& amount, auto rate) {
    return !amount || !(rate.value > 0) || *amount / time <= rate * beyond_any_peak;
  };
  return (peaks.dram || fastest.value > 0) && allows(row.flops, fastest) &&
         allows(row.bytes, peaks.dram.value_or(Bandwidth{}));
}

}  // namespace

LaunchShape launch_shape(const Shape& grid, const Shape& block) {
  LaunchShape launch;
  std::copy(grid.begin(), grid.end(), launch.grid.begin());
  std::copy(block.begin(), block.end(), launch.block.begin());
  return launch;
}

bool agree(Printed a, Printed b) {
  return std::abs(a.value - b.value) <= a.value * (a.error + counting_slack) + b.value * b.error;
}

void reconcile(Reading& reading) {
  Result& row = reading.row;
  if (!reading.time && !reading.flop_rate && !reading.bandwidth) {
    if (row.verified == false) return;
    throw InputError("it has no time or rate above zero");
  }
  if (!reading.time && !row.flops && !row.bytes) {
    if (reading.flop_rate) row.bare_flop_rate = FlopRate{reading.flop_rate->value};
    if (reading.bandwidth) row.bare_bandwidth = Bandwidth{reading.bandwidth->value};
    return;
  }
  const auto implied = implied_times(reading);
  const Printed time = best_time(reading, implied);
  row.seconds = Seconds{time.value};
  for (const auto& [other, is_bandwidth] : implied) {
    if (agree(time, other) && !row.stated_seconds) continue;
    if (is_bandwidth) {
      row.stated_bandwidth = Bandwidth{reading.bandwidth->value};
    } else {
      row.stated_flop_rate = FlopRate{reading.flop_rate->value};
    }
  }
  if (!row.flops && reading.flop_rate) row.flops = Flops{reading.flop_rate->value * time.value};
  if (!row.bytes && reading.bandwidth) row.bytes = Bytes{reading.bandwidth->value * time.value};
}

void settle_mislabelled_units(Run& run) {
  // A column has one unit, so a single row that rules out the shorter time speaks for its fellows.
  std::set<std::pair<std::size_t, std::string_view>> too_fast;
  for (const Result& row : run.results) {
    if (row.stated_seconds && !is_possible(row, run.devices[row.device].peaks,
                                           std::min(row.seconds, *row.stated_seconds))) {
      too_fast.emplace(row.device, row.impl);
    }
  }
  for (Result& row : run.results) {
    if (!row.stated_seconds) continue;
    const Peaks& peaks = run.devices[row.device].peaks;
    const bool wants_longer = too_fast.contains({row.device, row.impl});
    if ((peaks.dram || !peaks.math.empty()) &&
        wants_longer == (*row.stated_seconds > row.seconds)) {
      row.seconds = *std::exchange(row.stated_seconds, std::nullopt);
    }
  }
}

}  // namespace headroom::importing
