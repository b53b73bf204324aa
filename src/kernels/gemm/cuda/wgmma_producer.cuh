#pragma once

#include <algorithm>

#include "kernels/gemm/cuda/hopper_ptx.cuh"
#include "kernels/gemm/cuda/wgmma_block.cuh"
#include "kernels/launch.cuh"

namespace headroom::kernels {

/// What a block loads, at each step, of `size` rows of op(A) or columns of op(B).
///
/// TMA takes several times longer to fill a line with zeros than to load one, so what lies past the
/// edge of m or n is not asked for. The stale lines left there reach only sums that nobody stores.
template <int size>
class Slice {
 public:
  __device__ Slice(const TmaInput& input, const TmaMaps& maps, int member, int tile, int rank)
      : input_(input),
        maps_(maps),
        member_(input.is_batched ? member : 0),
        first_(tile * size),
        line_(input.sharers > 1 ? rank * slice_lines(input, size) : 0) {
    const int inside = std::clamp(input.extent - first_, 0, size);
    if (input.k_major) {
      boxes_ = inside > line_ ? 1 : 0;
      last_is_partial_ = inside < line_ + slice_lines(input, size);
      bytes_ = inside * line_bytes;
    } else {
      boxes_ = ceil_div(inside, slab_rows);
      last_is_partial_ = boxes_ * slab_rows > size;
      bytes_ = std::min(boxes_ * slab_rows, size) * line_bytes;
    }
  }

  /// That land in this block, whichever block loads them.
  __device__ int bytes() const { return bytes_; }

  __device__ void load(ptx::SharedAddress operand, int k, ptx::SharedAddress full, int mask) const {
    const int row = (input_.k_major ? first_ : k) + line_;
    const int col = input_.k_major ? k : first_;
#pragma unroll
    for (int box = 0; box < ceil_div(size, slab_rows); ++box) {
      if (box == boxes_) break;
      ptx::load_box(operand + line_ * line_bytes + box * slab_bytes,
                    last_is_partial_ && box == boxes_ - 1 ? maps_.partial : maps_.whole, member_,
                    row, col + box * slab_rows, full, mask);
    }
  }

 private:
  const TmaInput& input_;
  const TmaMaps& maps_;
  int member_;
  int first_;
  int line_;
  int boxes_;
  int bytes_;
  bool last_is_partial_;
};

/// One thread runs this for A and one for B. A single thread could not start loads as fast as a
/// small tile uses them.
template <bool of_a, class Ring>
__device__ void produce(const WgmmaArguments& args, const Place& place, Ring ring) {
  const TmaInput& input = of_a ? args.a : args.b;
  const TmaMaps& maps = of_a ? args.a_maps : args.b_maps;
  ptx::prefetch_map(maps.whole);
  if (input.has_partial_map) ptx::prefetch_map(maps.partial);

  SegmentWalk walk(args.schedule, place.worker);
  bool started = false;
  SplitMethod method = SplitMethod::f16;
  do {
    Segment segment = walk.next();
    const int tile = of_a ? place.tile_row(segment) : place.tile_col(segment);
    const Slice<of_a ? Ring::rows : Ring::cols> slice(input, maps, segment.member, tile,
                                                      of_a ? place.col() : place.row());
    // Finding the first tile takes about as long as setting up the block, so the two overlap.
    if (!started) method = start_together<Ring>(args, place);
    if (method == SplitMethod::none) return;
    started = true;
    segment = segment.in_stages(method);
#pragma unroll 1
    for (int i = 0; i < segment.steps; ++i) {
      const int step = segment.first_step + (segment.backward ? segment.steps - 1 - i : i);
      ptx::wait(ring.empty(), ring.lap ^ 1);
      ptx::arrive_expecting(ring.full(), slice.bytes());
      slice.load(of_a ? ring.a() : ring.b(), step * line_elements, ring.full(),
                 input.sharers == 1 ? 0
                 : of_a             ? place.a_mask()
                                    : place.b_mask());
      ring.advance();
    }
  } while (!walk.done());

  // The block must outlive the arrivals that its partner still owes its barriers.
  for (int i = 0; place.cluster_size > 1 && i < ring.stages; ++i) {
    ptx::wait(ring.empty(), ring.lap ^ 1);
    ring.advance();
  }
}

}  // namespace headroom::kernels
