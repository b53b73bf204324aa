#pragma once

#include <cstddef>
#include <vector>

#include "headroom/units.hpp"

namespace headroom {

/// Says when a candidate has enough samples. It sees only numbers.
///
/// Cheap launches stop when the median is precise, costlier ones when `budget` is spent, and
/// very slow ones when `patience` is.
struct StoppingRule {
  static constexpr std::size_t fewest = 3;
  static constexpr std::size_t fewest_on_budget = 10;
  /// With fewer, a coarse timer can give one value again and again, which looks like precision.
  static constexpr std::size_t fewest_on_precision = 30;

  double precision = 0.0025;  ///< The standard error of the median, as a share of it.
  Seconds budget{0.04};
  Seconds patience{0.4};
  std::size_t most = 200;

  /// `spent` is wall time, so it includes the eviction before a cold sample.
  bool is_met(const std::vector<double>& samples, Seconds spent) const;
};

}  // namespace headroom
