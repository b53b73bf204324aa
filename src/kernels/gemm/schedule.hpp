#pragma once

#include <algorithm>
#include <vector>

#include "kernels/fast_divisor.hpp"
#include "kernels/gemm/plan.hpp"
#include "kernels/gemm/split.hpp"

// Which worker computes what, and when. A worker is a cluster, and here a tile is all of a
// cluster's tiles together. The kernels and the host tests run this same code.
namespace headroom::kernels {

/// Steps dealt into consecutive runs whose lengths differ by one at most. The longer runs are
/// spread evenly, so that when several runs share each tile, none crosses into the next.
class EvenRuns {
 public:
  constexpr EvenRuns() = default;
  constexpr EvenRuns(int steps, int runs)
      : runs_(runs), length_(steps / runs), longer_runs_(steps % runs) {}

  /// Runs past the last are empty.
  constexpr int start(int run) const {
    const int before = std::min(run, runs_.value());
    return before * length_ + runs_.divide(before * longer_runs_).quotient;
  }

 private:
  FastDivisor runs_;
  int length_ = 0;
  int longer_runs_ = 0;
};

/// Some steps along k of one tile.
struct Segment {
  int member = 0;  ///< Of the batch.
  int row = 0;
  int col = 0;
  int first_step = 0;
  int steps = 0;
  int split = 0;
  int helpers = 0;          ///< Workers just before this one, whose sums it must add.
  bool hands_over = false;  ///< Stops short of the end of k, and leaves its sums to a later worker.
  bool backward = false;    ///< Odd waves start at the end of k, which is what L2 still holds.

  /// With its steps counted in stages, of which tf32 parts need two for each.
  constexpr Segment in_stages(SplitMethod method) const {
    Segment segment = *this;
    segment.first_step <<= method == SplitMethod::tf32 ? 1 : 0;
    segment.steps <<= method == SplitMethod::tf32 ? 1 : 0;
    return segment;
  }
};

/// One launch's work: the units from `first_unit` to `end_unit`, dealt in turn, then the stream-k
/// tiles that follow them. A unit is one split of one tile.
struct Schedule {
  int workers = 0;
  int first_unit = 0;
  int end_unit = 0;
  int tile_cols = 0;
  int full_bands = 0;
  FastDivisor tiles;
  FastDivisor member_tiles;
  FastDivisor band_tiles;
  FastDivisor band_rows;
  FastDivisor last_band_rows;
  FastDivisor k_steps;
  EvenRuns split_steps;
  EvenRuns stream_steps;

  /// Tiles run down the columns of a band, and bands run left and right in turn.
  constexpr Segment at_tile(int tile) const {
    const auto [member, in_member] = member_tiles.divide(tile);
    const auto [band, place] = band_tiles.divide(in_member);
    const FastDivisor height = band < full_bands ? band_rows : last_band_rows;
    const auto [col, row] = height.divide(place);
    return {.member = member,
            .row = band * band_rows.value() + row,
            .col = band % 2 == 0 ? col : tile_cols - 1 - col};
  }

  constexpr Segment at_unit(int unit) const {
    const auto [split, tile] = tiles.divide(unit);
    Segment segment = at_tile(tile);
    segment.split = split;
    segment.first_step = split_steps.start(split);
    segment.steps = split_steps.start(split + 1) - segment.first_step;
    return segment;
  }
};

/// One worker's segments, in order.
///
/// A stream-k run is walked from its last tile to its first. So the sums that a worker hands over
/// are the first thing it makes of its run, and those of its helpers are the last thing it needs.
/// It waits only for lower-numbered workers, which the GPU started earlier, so a launch finishes
/// even if its blocks do not all fit on the GPU at once.
class SegmentWalk {
 public:
  constexpr SegmentWalk(const Schedule& schedule, int worker)
      : schedule_(schedule),
        worker_(worker),
        unit_(schedule.first_unit + worker),
        run_start_(schedule.stream_steps.start(worker)),
        run_end_(schedule.stream_steps.start(worker + 1)) {}

  constexpr bool done() const { return unit_ >= schedule_.end_unit && run_end_ == run_start_; }

  constexpr Segment next() {
    if (unit_ < schedule_.end_unit) {
      Segment segment = schedule_.at_unit(unit_);
      segment.backward = backward_;
      backward_ = !backward_;
      unit_ += schedule_.workers;
      return segment;
    }
    const int tile = schedule_.k_steps.divide(run_end_ - 1).quotient;
    const int tile_start = tile * schedule_.k_steps.value();
    const int start = std::max(run_start_, tile_start);
    Segment segment = schedule_.at_tile(schedule_.end_unit + tile);
    segment.first_step = start - tile_start;
    segment.steps = run_end_ - start;
    segment.hands_over = run_end_ < tile_start + schedule_.k_steps.value();
    if (!segment.hands_over && start > tile_start) {
      do {
        ++segment.helpers;
      } while (schedule_.stream_steps.start(worker_ - segment.helpers) > tile_start);
    }
    run_end_ = start;
    return segment;
  }

 private:
  const Schedule& schedule_;
  int worker_;
  int unit_;
  int run_start_;
  int run_end_;
  bool backward_ = false;
};

/// One schedule for each launch.
std::vector<Schedule> schedules_of(const GemmShape& shape, const GemmPlan& plan);

}  // namespace headroom::kernels
