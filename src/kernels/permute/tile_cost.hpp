#pragma once

#include "kernels/gpu_traits.hpp"
#include "kernels/permute/tile_layout.hpp"

// What a plan is expected to lose against a plain copy, as a share of the copy's time. Terms that
// are the same for every plan are left out.
namespace headroom::kernels {

/// The unit in which DRAM is efficient, and in which loads prefetch. No plan depends on an
/// address's higher bits.
inline constexpr int chunk_bytes = 256;

struct OrderedCost {
  GridOrder order{};
  double cost = 0;
};

/// The part that the box alone decides, in the best order of blocks.
OrderedCost memory_cost(const StridedCopy& copy, const TileBox& box, const GpuTraits& gpu);

/// The rest, which is never negative.
double block_cost(const StridedCopy& copy, const TileBox& box, const TileSharing& sharing,
                  const GpuTraits& gpu);

}  // namespace headroom::kernels
