#pragma once

#include "kernels/gemm/cuda/epilogue.cuh"
#include "kernels/gemm/cuda/hopper_ptx.cuh"
#include "kernels/gemm/cuda/variants.cuh"
#include "kernels/gemm/cuda/wgmma_block.cuh"
#include "kernels/gemm/cuda/wgmma_ptx.cuh"

namespace headroom::kernels {

/// One warp of a consumer warpgroup. The warpgroups take the tile's slabs in turn.
template <class Shared>
class Consumer {
  static constexpr int rows = Shared::rows;
  static constexpr int cols = Shared::cols;
  static constexpr int consumers = Shared::consumer_warps / 4;
  static constexpr int slabs = Shared::slabs / consumers;
  static constexpr int slab_fragments = cols / fragment_cols;
  using TileSums = Sums<cols>[slabs];

 public:
  __device__ Consumer(const WgmmaArguments& args, const Place& place, Shared ring, int warp)
      : args_(args), place_(place), ring_(ring), warp_(warp) {}

  __device__ void run(SplitMethod method) {
    TileSums sums = {};
    for (SegmentWalk walk(args_.schedule, place_.worker); !walk.done();) {
      const Segment segment = walk.next().in_stages(method);
      const int top = place_.tile_row(segment) * rows;
      const int col = place_.tile_col(segment) * cols;
      const bool inside = top + tile_slab(0) * slab_rows < args_.a.extent && col < args_.b.extent;
      if (!inside) [[unlikely]] {
        skip(segment.steps);
      } else if constexpr (Shared::has_parts) {
        method == SplitMethod::f16 ? multiply_parts<TensorType::f16>(sums[0], segment.steps)
                                   : multiply_parts<TensorType::tf32>(sums[0], segment.steps);
        unscale<cols>(sums[0], args_.scratch, segment.member,
                      top + tile_slab(0) * slab_rows + slab_row(), col);
      } else {
        multiply(sums, segment.steps);
      }

      const bool saves = segment.hands_over || args_.split_k;
      // The storer releases a stage that C borrows.
      if (saves || Shared::borrowing_slabs == 0) release_previous_stage();
      if (saves) [[unlikely]] {
        if (inside) save(sums, segment, top, col);
      } else {
        if (segment.helpers > 0 && inside) [[unlikely]] {
          gather(sums, segment.helpers);
        }
        stage_tile(sums, segment.member, top, col);
      }
    }
  }

 private:
  /// Which of the tile's slabs is this warpgroup's `slab`th.
  __device__ int tile_slab(int slab) const { return slab * consumers + warp_ / 4; }
  /// This warp's first row in each of them.
  __device__ int slab_row() const { return warp_ % 4 * fragment_rows; }

  __device__ void release_previous_stage() const {
    if (ptx::lane() < place_.cluster_size) {
      ptx::arrive_in_block(ring_.previous().empty(), ptx::lane(), 1);
    }
  }

  /// Keeps one step's wgmmas running while it starts the next. Releases all stages but the last.
  __device__ void multiply(TileSums& sums, int steps) {
    for (auto& slab : sums) ptx::pin(slab);
    with_variant(
        [&](auto variant) {
          // A loop that might not run at all makes ptxas serialize the wgmmas.
          int step = 0;
#pragma unroll 1
          do {
            ptx::wait(ring_.full(), ring_.lap);
            start_step<decltype(variant)>(sums, step > 0);
            ptx::wait_for_wgmmas<1>();
            if (step > 0) release_previous_stage();
            ring_.advance();
          } while (++step < steps);
          ptx::wait_for_wgmmas<0>();
          for (auto& slab : sums) ptx::pin(slab);
        },
        args_.bf16, args_.a.k_major, args_.b.k_major);
  }

  template <class Variant>
  __device__ void start_step(TileSums& sums, bool add) const {
    constexpr int a_bytes_per_k = Variant::a_k_major ? gemm_element_bytes : line_bytes;
    constexpr int b_bytes_per_k = Variant::b_k_major ? gemm_element_bytes : line_bytes;
    const std::uint64_t a = ptx::describe(ring_.a() + tile_slab(0) * slab_bytes);
    const std::uint64_t b = ptx::describe(ring_.b());
    ptx::begin_wgmmas();
#pragma unroll
    for (int k = 0; k < line_elements; k += 16) {
#pragma unroll
      for (int slab = 0; slab < slabs; ++slab) {
        ptx::wgmma<Variant::type, Variant::a_k_major, Variant::b_k_major>(
            sums[slab], ptx::advance(a, slab * consumers * slab_bytes + k * a_bytes_per_k),
            ptx::advance(b, k * b_bytes_per_k), add || k > 0);
      }
    }
    ptx::commit_wgmmas();
  }

  /// For split f32 inputs. The products of the high parts join `sums` every few stages, while those
  /// of a high and a low part, which are too small for their drift to matter, keep the cores busy.
  template <TensorType type>
  __device__ void multiply_parts(Sums<cols>& sums, int stages) {
    static_assert(slabs == 1);
    Sums<cols> high = {};
    Sums<cols> cross = {};
#pragma unroll
    for (float& sum : sums) sum = 0;
    ptx::pin(high);
    ptx::pin(cross);
    int stage = 0;
#pragma unroll 1
    do {
      const int first = stage;
      const int end = min(stages, first + args_.stages_per_promotion);
#pragma unroll 1
      do {
        ptx::wait(ring_.full(), ring_.lap);
        const std::uint64_t a = ptx::describe(ring_.a() + tile_slab(0) * slab_bytes);
        const std::uint64_t b = ptx::describe(ring_.b());
        // A line's first two slices are high parts, and its last two low.
        const auto start = [&](Sums<cols>& target, int a_slice, int b_slice, bool add) {
          ptx::wgmma<type, true, true>(target, ptx::advance(a, 32 * a_slice),
                                       ptx::advance(b, 32 * b_slice), add);
        };
        ptx::begin_wgmmas();
        start(high, 0, 0, stage > first);
        start(high, 1, 1, true);
        ptx::commit_wgmmas();
#pragma unroll
        for (int slice = 0; slice < 4; ++slice) start(cross, slice, slice ^ 2, true);
        ptx::commit_wgmmas();
        ptx::wait_for_wgmmas<1>();
        if (stage > 0) release_previous_stage();
        ring_.advance();
      } while (++stage < end);
      ptx::pin(high);
#pragma unroll
      for (int i = 0; i < cols / 2; ++i) sums[i] += high[i];
    } while (stage < stages);
    ptx::wait_for_wgmmas<0>();
    ptx::pin(cross);
#pragma unroll
    for (int i = 0; i < cols / 2; ++i) sums[i] += cross[i] * (1 / low_part_scale);
  }

  /// For a warpgroup whose rows or columns are all past the edge of C.
  __device__ void skip(int steps) {
#pragma unroll 1
    for (int step = 0; step < steps; ++step) {
      ptx::wait(ring_.full(), ring_.lap);
      if (step > 0) release_previous_stage();
      ring_.advance();
    }
  }

  /// Stream-k gives each consumer warp of the grid a flag and room for its sums.
  __device__ int slot_of(int worker) const {
    return (worker * place_.cluster_size + place_.rank) * Shared::consumer_warps + warp_;
  }
  __device__ float4* partial_sums() const {
    return static_cast<float4*>(args_.scratch.partial_sums);
  }
  __device__ float4* saved_sums(int worker, int slab) const {
    return partial_sums() + (slot_of(worker) * slabs + slab) * slab_fragments * 32;
  }

  /// For the worker that ends the tile or, with split-k, for the next kernel.
  __device__ void save(const TileSums& sums, const Segment& segment, int top, int col) const {
#pragma unroll
    for (int slab = 0; slab < slabs; ++slab) {
      save_sums<cols>(sums[slab],
                      args_.split_k
                          ? split_fragments(partial_sums(), segment, args_.c, args_.batch,
                                            top + tile_slab(slab) * slab_rows + slab_row(), col)
                          : Fragments{saved_sums(place_.worker, slab), slab_fragments});
    }
    if (args_.split_k) return;
    __syncwarp();
    if (ptx::lane() == 0) ptx::store_release(args_.flags + slot_of(place_.worker), args_.ready);
  }

  /// Adds what the `helpers` workers before this one saved, in a fixed order.
  __device__ void gather(TileSums& sums, int helpers) const {
    if (ptx::lane() < helpers) {
      std::uint64_t* flag = args_.flags + slot_of(place_.worker - 1 - ptx::lane());
      while (ptx::load_acquire(flag) != args_.ready) {
      }
      *flag = 0;
    }
    __syncwarp();
#pragma unroll 1
    for (int worker = place_.worker - helpers; worker < place_.worker; ++worker) {
#pragma unroll
      for (int slab = 0; slab < slabs; ++slab) {
        add_saved_sums<cols>(sums[slab], saved_sums(worker, slab));
      }
    }
  }

  /// Leaves the tile in its rooms for the storer or, if TMA cannot write C, writes it from there.
  __device__ void stage_tile(const TileSums& sums, int member, int top, int col) {
    // The storer takes the slabs in order, so the last one speaks for all.
    ptx::wait_as_warp(ring_.stored(tile_slab(slabs - 1)), tile_parity_ ^ 1);
    if constexpr (Shared::borrowing_slabs > 0) {
      // Another warpgroup may still be multiplying from the borrowed stage.
      ptx::meet_first_threads<32 * Shared::consumer_warps>(tile_slab(0) < Shared::borrowing_slabs);
    }
#pragma unroll
    for (int i = 0; i < slabs; ++i) {
      const int slab = tile_slab(i);
      const Strip<cols, typename Shared::OutputBits> strip(
          ring_.previous().room(slab), args_.c, member, top + slab * slab_rows + slab_row(), col,
          warp_ % 4, Shared::can_transpose && args_.transposed);
      if (strip.is_inside()) [[likely]] {
        strip.fill(sums[i], args_.c_is_whole_vectors);
        if (!args_.c_is_whole_vectors) [[unlikely]] {
          strip.write_c(false);
        }
      }
      ptx::fence_for_tma();
      __syncwarp();
      if (ptx::elect_one()) ptx::arrive(ring_.staged(slab));
    }
    tile_parity_ ^= 1;
  }

  const WgmmaArguments& args_;
  const Place& place_;
  Shared ring_;
  int warp_;
  std::uint32_t tile_parity_ = 0;
};

}  // namespace headroom::kernels
