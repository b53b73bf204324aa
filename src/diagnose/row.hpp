#pragma once

#include <optional>
#include <span>
#include <vector>

#include "headroom/run.hpp"
#include "model/roofline.hpp"
#include "model/waves.hpp"
#include "record/races.hpp"
#include "record/sweeps.hpp"

namespace headroom::diagnosis {

/// A row at this share of its limit, or more, has little left to gain.
inline constexpr double near_limit = 0.85;

/// The longer of two times: moving a row's bytes, and doing its arithmetic.
struct Limit {
  Seconds time{};
  Bound roof = Bound::memory;  ///< `compute` or `memory`.
  RoofSource source = RoofSource::peak;
  std::optional<DataPath> cache{};
  Seconds launch{};  ///< The part of `time` that is an empty launch.
};

struct TiledWork {
  Extent tile{};
  Waves waves{};
  bool is_guess = false;  ///< The run does not name the tile, but this one fits its rates.
};

/// A Result, with all that the rest of its Run says about it.
struct Row {
  const Result& result;
  const DeviceRecord& device;
  Work work{};
  std::span<const SourceFile> sources{};
  double spread = 0;  ///< Of the samples; 0 with too few to tell.
  std::optional<MathUnit> unit{};
  /// The accumulator was not stated, and this row or one like it is too fast for FP32.
  bool fp16_accumulation_inferred = false;
  bool proves_fp16_accumulation = false;  ///< It is the fastest such row.
  std::optional<Limit> limit{};
  std::optional<TiledWork> tiled{};

  const Result* yardstick = nullptr;       ///< The fastest read or copy that it raced.
  const Result* outrun_by = nullptr;       ///< Of a yardstick too slow to be a limit: the winner.
  const Result* ours = nullptr;            ///< Headroom's kernel, if another raced it.
  const Row* aligned_neighbour = nullptr;  ///< Of an unaligned row: the fairest to compare with.
  const Result* warm_successor = nullptr;  ///< Of a sweep's first row: larger, yet quicker.

  /// The factor by which `aligned_neighbour` may be faster, in a sweep as rough as this, by chance.
  double neighbour_doubt = 1;
  /// Its findings' text will be dropped, so those that every row gets need not write any.
  bool is_terse = false;

  /// Needs a limit.
  double fraction() const { return limit->time / result.seconds; }
  bool bound_by(Bound roof) const { return limit && limit->roof == roof; }
  bool is_cold() const { return result.timing == Timing::cold; }
  /// Imported rows have no samples, so what is concluded from them is inferred.
  Basis basis() const {
    return result.origin == Origin::imported ? Basis::inferred : Basis::measured;
  }
  /// The factor by which two timings of this row may differ and mean nothing.
  double noise() const;
  /// The least gain that counts for a timing taken at another moment, such as an experiment's.
  double telling_gain() const;
  const Experiment* experiment(ExperimentKind kind) const;
};

/// One Row for each of the run's results. They refer to the run.
std::vector<Row> rows_of(const Run& run, std::span<const Sweep> sweeps);

inline bool is_yardstick(const Result& result) { return role_of(result) == Role::yardstick; }

/// The product of a problem's sizes, to which its work is proportional; of custom work, its bytes.
double volume_of(const Result& result);

/// Volume a second: a rate that compares the rows of a sweep, whatever their type and device.
inline double pace_of(const Result& result) { return volume_of(result) / result.seconds.value; }

/// The row's own counts, split into reads and writes as its problem would be.
Work work_in(const Result& result);

}  // namespace headroom::diagnosis
