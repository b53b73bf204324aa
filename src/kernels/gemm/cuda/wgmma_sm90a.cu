#include <algorithm>
#include <utility>

#include "kernels/gemm/cuda/stages.hpp"
#include "kernels/gemm/cuda/wgmma_kernel.cuh"

namespace headroom::kernels {
namespace {

struct TileKernel {
  WgmmaTile tile;
  void (*function)(WgmmaArguments);
  std::size_t shared_bytes;
};

template <std::size_t i>
constexpr TileKernel tile_kernel() {
  constexpr WgmmaTile tile = wgmma_tiles[i];
  return {tile, gemm_wgmma<tile.rows, tile.cols, tile.mode>,
          Ring<tile.rows, tile.cols, tile.mode>::bytes};
}

template <std::size_t... i>
TileKernel kernel_for(WgmmaTile tile, std::index_sequence<i...>) {
  static const std::array kernels{tile_kernel<i>()...};
  return *std::ranges::find(kernels, tile, &TileKernel::tile);
}

}  // namespace

int resident_clusters_of_four() {
  const TileKernel kernel = tile_kernel<0>();
  cudaLaunchAttribute attributes[2]{};
  const cudaLaunchConfig_t config = native_config(kernel.function,
                                                  {.grid = dim3(1, 4),
                                                   .block = dim3(kernel.tile.threads()),
                                                   .shared_bytes = kernel.shared_bytes,
                                                   .cluster_height = 4},
                                                  attributes);
  int count = 0;
  if (cudaOccupancyMaxActiveClusters(&count, kernel.function, &config) == cudaSuccess) return count;
  cudaGetLastError();  // The context has no room for one.
  return 0;
}

void launch_wgmma(const GemmCall& call, const GemmShape& shape, const GemmPlan& plan,
                  const Scratch& scratch, cudaStream_t stream) {
  const TileKernel kernel = kernel_for({plan.tile_rows, plan.tile_cols, shape.mode},
                                       std::make_index_sequence<wgmma_tiles.size()>{});
  // Only the runtime gives a new thread its context, which the driver needs to describe matrices.
  attributes_of(kernel.function);
  const auto cluster_size = static_cast<unsigned>(plan.cluster_size());
  LaunchConfig config{.grid = dim3(1, cluster_size),
                      .block = dim3(kernel.tile.threads()),
                      .shared_bytes = kernel.shared_bytes,
                      .stream = stream,
                      .cluster_height = cluster_size,
                      .starts_early = true};
  // Any context can run pairs.
  if (cluster_size > 2 && !allows_cluster(kernel.function, config)) {
    return launch_wgmma(call, shape, without_clusters(shape, current_gpu_traits(), plan), scratch,
                        stream);
  }
  WgmmaArguments arguments = wgmma_arguments(call, shape, plan, scratch);
  for (const Schedule& schedule : schedules_of(shape, plan)) {
    config.grid = dim3(schedule.workers, cluster_size);
    arguments.schedule = schedule;
    launch(kernel.function, config, arguments);
  }
}

}  // namespace headroom::kernels
