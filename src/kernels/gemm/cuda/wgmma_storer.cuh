#pragma once

#include <algorithm>

#include "kernels/gemm/cuda/hopper_ptx.cuh"
#include "kernels/gemm/cuda/wgmma_block.cuh"

namespace headroom::kernels {

/// Has TMA start to copy a slab of C from `room`, resting before each box.
template <class Ring>
__device__ void store_slab(const WgmmaArguments& args, ptx::SharedAddress room, int member, int row,
                           int col, int rest_ns) {
  constexpr int size = sizeof(typename Ring::OutputBits);
  constexpr int line_cols = line_bytes / size;
  if (!args.c_is_whole_vectors || row >= args.a.extent) return;
#pragma unroll 1
  for (int done = 0; done < Ring::cols && col + done < args.b.extent; done += line_cols) {
    if (rest_ns > 0) __nanosleep(rest_ns);
    ptx::store_box(done + line_cols > Ring::cols ? args.c_maps.partial : args.c_maps.whole, member,
                   args.transposed ? col + done : row, args.transposed ? row : col + done,
                   room + done * size * slab_rows);
  }
}

/// One thread runs this, to send finished tiles to C while the consumers go on with the next.
///
/// All blocks end their tiles at about the same time, and L2 cannot take that many writes at once.
/// Loads would queue behind them, so the stores are spread over the first part of the next tile.
template <class Ring>
__device__ void store_tiles(const WgmmaArguments& args, const Place& place, Ring ring) {
  constexpr int row_bytes = Ring::cols * sizeof(typename Ring::OutputBits);
  constexpr int rest_ns_per_step = 32;
  constexpr int most_steps_to_spread_over = 32;
  const SplitMethod method = start_together<Ring>(args, place);
  if (args.split_k || method == SplitMethod::none) return;
  if (args.c_is_whole_vectors) ptx::prefetch_map(args.c_maps.whole);
  if (args.c_is_whole_vectors && row_bytes % line_bytes != 0)
    ptx::prefetch_map(args.c_maps.partial);

  std::uint32_t parity = 0;
  for (SegmentWalk walk(args.schedule, place.worker); !walk.done();) {
    const Segment segment = walk.next().in_stages(method);
    ring.stage = (ring.stage + segment.steps) % ring.stages;
    if (segment.hands_over) continue;
    const Ring last_step = ring.previous();
    const int next_steps = walk.done() ? 0 : SegmentWalk(walk).next().steps;
    const int rest_ns = rest_ns_per_step * std::min(next_steps, +most_steps_to_spread_over);
    // After the last tile nobody needs a room, so all its slabs can be on their way at once.
    const int slabs_until_release = walk.done() ? ring.slabs : ring.borrowing_slabs;
#pragma unroll 1
    for (int slab = 0; slab < ring.slabs; ++slab) {
      ptx::wait(ring.staged(slab), parity);
      const bool urgent = slab < std::max(1, +ring.borrowing_slabs);
      store_slab<Ring>(args, last_step.room(slab), segment.member,
                       place.tile_row(segment) * Ring::rows + slab * slab_rows,
                       place.tile_col(segment) * Ring::cols, urgent ? 0 : rest_ns);
      if (walk.done() && slab + 1 < ring.slabs) continue;
      ptx::wait_for_stores();
      ptx::arrive(ring.stored(slab));
      if (ring.borrowing_slabs > 0 && slab + 1 == slabs_until_release) {
#pragma unroll 1
        for (int r = 0; r < place.cluster_size; ++r)
          ptx::arrive_in_block(last_step.empty(), r, ring.consumer_warps);
      }
    }
    parity ^= 1;
  }
}

}  // namespace headroom::kernels
