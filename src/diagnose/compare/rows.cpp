#include "diagnose/compare/rows.hpp"

#include <algorithm>
#include <cmath>

#include "diagnose/wording.hpp"
#include "model/format.hpp"
#include "model/statistics.hpp"
#include "record/sweeps.hpp"

namespace headroom::diagnosis {

bool is_sized_by_its_work(const Result& row) {
  // A profiled kernel's work is counted, and changes with its code.
  return row.problem.shape.empty() && (row.bytes || row.flops) && !row.launch && !row.inspection &&
         !row.traced;
}

std::string row_text(const Result& row) {
  if (is_sized_by_its_work(row)) {
    return series_text(row, "row") + " at " +
           (row.bytes ? to_text(*row.bytes) : to_text(*row.flops));
  }
  const Shape& shape = row.problem.shape;
  return series_text(row, "row") + (shape.empty() ? "" : " at " + to_text(shape));
}

double deviations_beyond_chance(std::size_t comparisons) {
  constexpr double chance = 0.005;
  return std::sqrt(2 * std::log(static_cast<double>(comparisons) / chance));
}

std::optional<double> doubt_of(const Result& row, DeviceKind kind, std::size_t comparisons) {
  if (row.samples.size() < 3) return std::nullopt;
  const Statistics times = statistics_of(values_of(row.samples));
  // Samples come in streaks, so more of them cannot narrow the doubt below a quartile.
  const double doubt =
      std::max(times.spread / 2, deviations_beyond_chance(comparisons) *
                                     relative_error_of_median(times, row.samples.size()));
  // Other work on a CPU can slow most of a row's samples, but seldom all.
  return kind == DeviceKind::cpu ? std::max(doubt, times.median / times.min - 1) : doubt;
}

double drift_of(Seconds time, DeviceKind kind) {
  // A GPU's buffers land elsewhere in each process. A CPU shares its caches and its memory.
  if (kind == DeviceKind::cpu) return 0.2 + Seconds{2e-6} / time;
  return std::max(0.02, Seconds{0.5e-6} / time);
}

bool fails_gate(double slowdown, std::optional<double> gate) {
  return gate && slowdown > 0 && slowdown >= *gate - 1e-9;
}

}  // namespace headroom::diagnosis
