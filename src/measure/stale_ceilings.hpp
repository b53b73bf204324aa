#pragma once

#include <cstddef>
#include <span>

#include "headroom/run.hpp"

// A kernel cannot run faster than the device, so one that beats a ceiling shows that it is too low.
namespace headroom {

/// A rate this far above a ceiling is not noise.
inline constexpr double clear_excess = 1.25;

/// The highest rate among the rows of device `index`, as a multiple of the ceiling that bounds it.
/// A row that is wrong, or beyond a peak, says nothing about the ceilings.
double excess_over_ceilings(std::span<const Result> rows, std::size_t index,
                            const DeviceRecord& device);

}  // namespace headroom
