#include "kernels/gemm/schedule.hpp"

#include <algorithm>

namespace headroom::kernels {

std::vector<Schedule> schedules_of(const GemmShape& shape, const GemmPlan& plan) {
  const GemmGrid grid = grid_of(shape, plan);
  const auto rows = static_cast<int>(grid.rows);
  const auto cols = static_cast<int>(grid.cols);
  const auto k_steps = static_cast<int>(grid.k_steps);
  const int workers = plan.blocks / plan.cluster_size();
  const int units = static_cast<int>(grid.tiles()) * plan.k_splits;
  const int dealt_units = units - plan.stream_tiles;
  const int units_per_launch = plan.waves_per_launch > 0 ? plan.waves_per_launch * workers : units;

  Schedule schedule{.workers = workers,
                    .tile_cols = cols,
                    .full_bands = rows / plan.band_rows,
                    .tiles = FastDivisor(grid.tiles()),
                    .member_tiles = FastDivisor(rows * cols),
                    .band_tiles = FastDivisor(plan.band_rows * cols),
                    .band_rows = FastDivisor(plan.band_rows),
                    .last_band_rows = FastDivisor(std::max(1, rows % plan.band_rows)),
                    .k_steps = FastDivisor(k_steps),
                    .split_steps = EvenRuns(k_steps, plan.k_splits),
                    .stream_steps = {}};
  std::vector<Schedule> launches;
  do {
    schedule.first_unit = schedule.end_unit;
    schedule.end_unit += std::min(units_per_launch, dealt_units - schedule.first_unit);
    launches.push_back(schedule);
  } while (schedule.end_unit < dealt_units);
  // The kernel counts on every worker having something to do.
  Schedule& last = launches.back();
  last.workers = std::clamp(last.end_unit - last.first_unit, plan.stream_workers, workers);
  if (plan.stream_k())
    last.stream_steps = EvenRuns(plan.stream_tiles * k_steps, plan.stream_workers);
  return launches;
}

}  // namespace headroom::kernels
