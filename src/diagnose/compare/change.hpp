#pragma once

#include <cstddef>
#include <optional>

#include "diagnose/compare/compare.hpp"

// The verdict on one row of two runs.
namespace headroom::diagnosis {

/// Where no samples tell the noise, a change of this much is reported.
inline constexpr double least_unsampled_change = 0.02;

/// A row, its baseline, and what the rest of the two runs says about them.
struct RowPair {
  const Result& before;
  const Result& after;
  const DeviceRecord& device_before;
  const DeviceRecord& device_after;
  std::size_t pairs = 1;  ///< In the whole comparison.
  /// New time over old: of the plain read or copy that raced the row, and of the run's typical one.
  std::optional<double> own_yardstick{};
  std::optional<double> any_yardstick{};
  Seconds working{};  ///< Of the first run, if it is a trace.
};

/// A traced row that takes less than this share of the working time hardly matters.
inline constexpr double negligible_share = 0.001;

/// Both rows must have a figure. With a gate, a row that it could fail is `slower` or `unclear`.
Comparison compare_rows(const RowPair& pair, const std::optional<Gate>& gate);

/// For a row that is `slower`.
Finding regression(const RowPair& pair, std::size_t index);

}  // namespace headroom::diagnosis
