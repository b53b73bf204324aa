#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/gemm/cuda/hopper_ptx.cuh"
#include "kernels/gemm/cuda/wgmma_arguments.hpp"
#include "kernels/gemm/tiles.hpp"
#include "kernels/launch.cuh"

// What all the warps of a Hopper block know.
namespace headroom::kernels {

/// A block's shared memory (the stages, rooms for slabs of C, the barriers) and a thread's place in
/// the ring of stages.
template <int tile_rows, int tile_cols, GemmMode mode>
struct Ring {
  static constexpr int rows = tile_rows;
  static constexpr int cols = tile_cols;
  static constexpr bool has_parts = mode == GemmMode::single;  ///< Of split f32 inputs.
  static constexpr bool can_transpose = mode == GemmMode::half;
  using OutputBits = std::conditional_t<mode == GemmMode::half, std::uint16_t, std::uint32_t>;
  static constexpr WgmmaTile tile{rows, cols, mode};
  static constexpr int stages = tile.stages();
  static constexpr int stage_bytes = tile.stage_bytes();
  static constexpr int slabs = tile.slabs();
  static constexpr int borrowing_slabs = tile.borrowing_slabs();
  static constexpr int room_bytes = tile.room_bytes();
  static constexpr int consumer_warps = 4 * tile.consumers();
  static constexpr int threads = tile.threads();
  static constexpr int rooms_at = stages * stage_bytes;
  static constexpr int barriers_at = rooms_at + (slabs - borrowing_slabs) * room_bytes;
  static constexpr int bytes = barriers_at + (stages + slabs) * 16;
  static_assert(stages >= 3 && borrowing_slabs <= tile.consumers());

  ptx::SharedAddress base;
  int stage = 0;
  std::uint32_t lap = 0;  ///< Its parity.

  __device__ ptx::SharedAddress a() const { return base + stage * stage_bytes; }
  __device__ ptx::SharedAddress b() const { return a() + rows * line_bytes; }
  /// Passes when all of the stage's bytes have landed.
  __device__ ptx::SharedAddress full() const { return base + barriers_at + stage * 16; }
  /// Passes when every consumer warp of the cluster has finished with the stage.
  __device__ ptx::SharedAddress empty() const { return full() + 8; }

  /// For a slab of the tile whose last step was in this stage.
  __device__ ptx::SharedAddress room(int slab) const {
    return slab < borrowing_slabs ? a() + slab * room_bytes
                                  : base + rooms_at + (slab - borrowing_slabs) * room_bytes;
  }
  /// Passes when the slab is in its room.
  __device__ ptx::SharedAddress staged(int slab) const {
    return base + barriers_at + (stages + slab) * 16;
  }
  /// Passes when it has left.
  __device__ ptx::SharedAddress stored(int slab) const { return staged(slab) + 8; }

  /// Without its lap.
  __device__ Ring previous() const { return {base, (stage == 0 ? stages : stage) - 1}; }

  __device__ void advance() {
    if (++stage < stages) return;
    stage = 0;
    lap ^= 1;
  }
};

/// Where a block sits. A cluster is one, two or four blocks, ranked row by row.
struct Place {
  int worker;
  int cluster_size;
  int rank;
  int cluster_rows;
  int cluster_cols;

  __device__ explicit Place(const WgmmaArguments& args)
      : worker(static_cast<int>(blockIdx.x)),
        cluster_size(static_cast<int>(gridDim.y)),
        rank(static_cast<int>(blockIdx.y)),
        cluster_rows(args.b.sharers),
        cluster_cols(args.a.sharers) {}

  __device__ int row() const { return rank >> cluster_cols / 2; }
  __device__ int col() const { return rank & (cluster_cols - 1); }
  __device__ int a_mask() const { return ((1 << cluster_cols) - 1) << (rank - col()); }
  __device__ int b_mask() const {
    return (cluster_cols == 1 ? (1 << cluster_rows) - 1 : 5) << col();
  }
  /// Which of C's tiles is this block's part of the segment.
  __device__ int tile_row(const Segment& segment) const {
    return cluster_rows * segment.row + row();
  }
  __device__ int tile_col(const Segment& segment) const {
    return cluster_cols * segment.col + col();
  }
};

/// Every thread that has not exited calls this once, before it uses a barrier or global memory.
/// Returns how f32 inputs were split; with `none`, the block has nothing to do.
template <class Ring>
__device__ SplitMethod start_together(const WgmmaArguments& args, const Place& place) {
  ptx::meet_cluster(place.cluster_size);
  let_next_kernel_start();
  wait_for_earlier_kernels();
  return Ring::has_parts ? *args.scratch.method : SplitMethod::f16;
}

}  // namespace headroom::kernels
