#include "diagnose/compare/rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "diagnose/wording.hpp"
#include "headroom/trace.hpp"
#include "model/format.hpp"
#include "model/statistics.hpp"

namespace headroom::diagnosis {
namespace {

/// What else tells the rows of a traced program apart.
std::string traced_key(const Result& row) {
  if (!row.traced) return "";
  if (const auto& gemm = row.traced->gemm) {
    return fmt::format("\n{} {} {}", gemm->input, gemm->output, gemm->batch);
  }
  if (!row.launch) return "\n" + to_text(row.bytes.value_or(Bytes{}));
  const auto& [grid, block, registers, shared_memory] = *row.launch;
  return "\n" + to_text(Shape{grid[0], grid[1], grid[2], block[0], block[1], block[2]});
}

}  // namespace

std::string match_key(const Result& row) {
  const auto code = [](const auto& value) { return value ? static_cast<int>(*value) : -1; };
  const Problem& problem = row.problem;
  // A known op's kernel is the implementation's choice; a custom row has no other name.
  return fmt::format("{} {} {} {} {} {} {} {}\n{}{}", name_of(problem.op), code(problem.dtype),
                     code(problem.accumulate), code(problem.layout), to_text(problem.shape),
                     name_of(problem.fill), code(row.timing), row.impl,
                     problem.op == Op::custom ? row.kernel : "",
                     row.inspection ? "\n" + row.set : traced_key(row));
}

std::string row_text(const Result& row) {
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
