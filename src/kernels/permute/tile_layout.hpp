#pragma once

#include <optional>

#include "kernels/permute/tile_box.hpp"
#include "kernels/permute/tile_plan.hpp"

namespace headroom::kernels {

/// The axes in the order in which consecutive blocks move along them.
using GridOrder = std::array<int, most_copy_axes>;

/// Shares a box out among threads that load up to `depth` times each, and lays it out in shared
/// memory. Empty if no block can hold it.
std::optional<TilePlan> lay_out_tile(const StridedCopy& copy, const TileBox& box,
                                     const GridOrder& order, int depth);

}  // namespace headroom::kernels
