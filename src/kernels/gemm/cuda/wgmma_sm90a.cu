// The Hopper kernel. Blocks are persistent, one to an SM. In each, two producers have TMA fill a
// ring of stages with steps of A and B, consumer warpgroups multiply them with wgmma, and a storer
// sends the finished tiles to C.
#include <utility>

#include "kernels/gemm/cuda/stages.hpp"
#include "kernels/gemm/cuda/wgmma_consumer.cuh"
#include "kernels/gemm/cuda/wgmma_producer.cuh"
#include "kernels/gemm/cuda/wgmma_storer.cuh"

namespace headroom::kernels {
namespace {

/// The warps of the warpgroup that follows the consumers.
enum Mover : std::uint8_t { loads_a, loads_b, stores_c };
constexpr int producers = 2;

/// Lanes could only take turns at this, so the consumer warps share it.
template <int rows, int cols>
__device__ void init_barriers(Ring<rows, cols> ring, const Place& place, int warp) {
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

template <int rows, int cols>
__global__ void __launch_bounds__(Ring<rows, cols>::threads, 1)
    gemm_wgmma(const __grid_constant__ WgmmaArguments args) {
  extern __shared__ __align__(1024) std::byte shared[];
  const Ring<rows, cols> ring{ptx::shared_address(shared)};
  const Place place(args);
  const int warp = ptx::warp();
  const int mover = warp - ring.consumer_warps;

  // An even share of an SM's registers is too few for the consumers of a large tile.
  constexpr bool moves_registers = rows * cols > 128 * 160;
  constexpr bool three_consumers = ring.consumer_warps == 12;
  if (mover >= 0) {
    if constexpr (moves_registers) ptx::shrink_registers<three_consumers ? 56 : 24>();
    if (!ptx::elect_one()) return;
    if (mover == loads_a) produce<true>(args, place, ring);
    if (mover == loads_b) produce<false>(args, place, ring);
    if (mover == stores_c) store_tiles(args, place, ring);
  } else {
    if (ptx::elect_one()) init_barriers(ring, place, warp);
    __syncwarp();
    ptx::publish_barriers();
    start_together(place);
    if constexpr (moves_registers) ptx::grow_registers<three_consumers ? 152 : 240>();
    Consumer<rows, cols>(args, place, ring, warp).run();
  }
}

struct TileKernel {
  WgmmaTile tile;
  void (*function)(WgmmaArguments);
  std::size_t shared_bytes;
};

template <std::size_t... i>
constexpr std::array<TileKernel, sizeof...(i)> tile_kernels(std::index_sequence<i...>) {
  return {TileKernel{wgmma_tiles[i], gemm_wgmma<wgmma_tiles[i].rows, wgmma_tiles[i].cols>,
                     Ring<wgmma_tiles[i].rows, wgmma_tiles[i].cols>::bytes}...};
}

}  // namespace

void launch_wgmma(const GemmCall& call, const GemmPlan& plan, void* partial_sums,
                  cudaStream_t stream) {
  for (const TileKernel& kernel : tile_kernels(std::make_index_sequence<wgmma_tiles.size()>{})) {
    if (kernel.tile.rows != plan.tile_rows || kernel.tile.cols != plan.tile_cols) continue;
    // Only the runtime gives a new thread its context, which the driver needs to describe matrices.
    attributes_of(kernel.function);
    WgmmaArguments arguments = wgmma_arguments(call, plan, partial_sums);
    const auto cluster_size = static_cast<unsigned>(plan.cluster_size());
    LaunchConfig config{.block = dim3(kernel.tile.threads()),
                        .shared_bytes = kernel.shared_bytes,
                        .stream = stream,
                        .cluster_height = cluster_size,
                        .starts_early = true};
    for (const Schedule& schedule : schedules_of(call.shape(), plan)) {
      config.grid = dim3(schedule.workers, cluster_size);
      arguments.schedule = schedule;
      launch(kernel.function, config, arguments);
    }
  }
}

}  // namespace headroom::kernels
