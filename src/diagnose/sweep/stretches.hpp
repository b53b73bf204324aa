#pragma once

#include <vector>

#include "diagnose/evidence.hpp"

namespace headroom::diagnosis {

/// Neighbouring sizes of a sweep that run far below the sizes around them.
struct Stretch {
  std::vector<const Evidence*> rows{};  ///< Smallest first; never empty.
  const Evidence* before =
      nullptr;  ///< The sound rows on either side; or the aligned one, in `before`.
  const Evidence* after = nullptr;
  double level = 0;  ///< The rate around it, in volume a second.

  /// The factor by which `row` trails the level.
  double fall_of(const Evidence& row) const;
  /// The median of that.
  double fall() const;
  const Evidence& slowest() const;
  /// The sound row to compare with: the one before, if there is one.
  const Evidence& sound() const { return before != nullptr ? *before : *after; }
};

/// The stretches among the rows of one sweep, in order. The rows must have their findings already.
std::vector<Stretch> stretches_of(std::vector<const Evidence*> members);

}  // namespace headroom::diagnosis
