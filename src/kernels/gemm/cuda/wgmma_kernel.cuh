// The Hopper kernel. Blocks are persistent, one to an SM. In each, two producers have TMA fill a
// ring of stages with steps of A and B, consumer warpgroups multiply them with wgmma, and a storer
// sends the finished tiles to C.
#pragma once

#include "kernels/gemm/cuda/wgmma_consumer.cuh"
#include "kernels/gemm/cuda/wgmma_producer.cuh"
#include "kernels/gemm/cuda/wgmma_storer.cuh"

namespace headroom::kernels {

/// The warps of the warpgroup that follows the consumers.
enum Mover : std::uint8_t { loads_a, loads_b, stores_c };
inline constexpr int producers = 2;

/// Lanes could only take turns at this, so the consumer warps share it.
template <class Ring>
__device__ void init_barriers(Ring ring, const Place& place, int warp) {
#pragma unroll 1
  for (ring.stage = warp; ring.stage < ring.stages; ring.stage += ring.consumer_warps) {
    ptx::init_barrier(ring.full(), producers);
    ptx::init_barrier(ring.empty(), ring.consumer_warps * place.cluster_size);
  }
  if (warp % 4 != 3) return;
#pragma unroll 1
  for (int slab = warp / 4; slab < ring.slabs; slab += ring.consumer_warps / 4) {
    ptx::init_barrier(ring.staged(slab), 4);
    ptx::init_barrier(ring.stored(slab), 1);
  }
}

template <int rows, int cols, GemmMode mode>
__global__ void __launch_bounds__(Ring<rows, cols, mode>::threads, 1)
    gemm_wgmma(const __grid_constant__ WgmmaArguments args) {
  extern __shared__ __align__(1024) std::byte shared[];
  using Shared = Ring<rows, cols, mode>;
  const Shared ring{ptx::shared_address(shared)};
  const Place place(args);
  const int warp = ptx::warp();
  const int mover = warp - ring.consumer_warps;

  // An even share of an SM's registers is too few for the consumers of a large tile.
  constexpr bool moves_registers =
      rows > slab_rows && rows * cols * (Shared::has_parts ? 3 : 1) > 128 * 160;
  constexpr bool three_consumers = ring.consumer_warps == 12;
  if (mover >= 0) {
    if constexpr (moves_registers) ptx::shrink_registers<three_consumers ? 32 : 24>();
    if (!ptx::elect_one()) return;
    if (mover == loads_a) produce<true>(args, place, ring);
    if (mover == loads_b) produce<false>(args, place, ring);
    if (mover == stores_c) store_tiles(args, place, ring);
  } else {
    if (ptx::elect_one()) init_barriers(ring, place, warp);
    __syncwarp();
    ptx::publish_barriers();
    const SplitMethod method = start_together<Shared>(args, place);
    if constexpr (moves_registers) ptx::grow_registers<three_consumers ? 160 : 240>();
    if (method != SplitMethod::none) Consumer<Shared>(args, place, ring, warp).run(method);
  }
}

}  // namespace headroom::kernels
