// The kernel for Ampere and later. A block's four warps each multiply a 64 x 64 quarter of its tile
// with mma.sync, while cp.async fills a ring of stages laid out as the Hopper kernel's are.
#include <algorithm>

#include "kernels/gemm/cuda/epilogue.cuh"
#include "kernels/gemm/cuda/mma_ptx.cuh"
#include "kernels/gemm/cuda/stages.hpp"
#include "kernels/gemm/schedule.hpp"

namespace headroom::kernels {
namespace {

using Tile = MmaSyncTile;

struct MmaSyncArguments {
  GemmCall call;
  Schedule schedule;
  bool c_is_whole_vectors;
  bool split_k;
  Scratch scratch;
};

using ptx::SharedAddress;

constexpr int warp_size = 64;  // Rows and columns of C.
constexpr int pieces = warp_size / 16;
constexpr int k_slices = line_elements / 16;
constexpr int operand_bytes = Tile::stage_bytes / 2;

constexpr SharedAddress swizzled(unsigned line, unsigned vector) {
  return line * line_bytes + (vector ^ line % 8) * 16;
}

/// One thread's part in copying A or B: a vector from each of eight stored rows, step after step.
template <bool k_major>
class Loader {
  static constexpr int copies = operand_bytes / 16 / Tile::threads;
  static constexpr int vectors_across = (k_major ? line_elements : Tile::rows) / vector_elements;
  static constexpr int rows_apart = Tile::threads / vectors_across;

 public:
  /// For the tile that starts at `first` along m or n, and at `k`.
  __device__ Loader(const GemmInput& input, int member, int first, int k) : stride_(input.stride) {
    const int row = static_cast<int>(threadIdx.x / vectors_across);
    const int vector = static_cast<int>(threadIdx.x % vectors_across);
    const int input_row = (k_major ? first : k) + row;
    const int input_col = (k_major ? k : first) + vector * vector_elements;
    source_ = input.at<std::uint16_t>(member, input_row, input_col);
    target_ = vector / 8 * slab_bytes + swizzled(row, vector % 8);
    rows_left_ = static_cast<int>(input.rows) - input_row;
    cols_left_ = static_cast<int>(input.cols) - input_col;
  }

  /// Starts one of a step's `k_slices` parts, in order, so that copies spread among the mmas.
  __device__ void copy_part(SharedAddress operand, int part) {
    const int bytes = std::clamp(cols_left_, 0, +vector_elements) * gemm_element_bytes;
#pragma unroll
    for (int i = part * copies / k_slices; i < (part + 1) * copies / k_slices; ++i) {
      ptx::copy_async<16>(operand + target_ + i * rows_apart * line_bytes, source_,
                          i * rows_apart < rows_left_ ? bytes : 0);
      source_ += rows_apart * stride_;
    }
    if (part < k_slices - 1) return;
    if (k_major) source_ += line_elements - Tile::rows * stride_;
    (k_major ? cols_left_ : rows_left_) -= line_elements;
  }

 private:
  const std::uint16_t* source_;
  std::int64_t stride_;
  SharedAddress target_;
  int rows_left_;
  int cols_left_;
};

/// 16 of a warp's 64 rows of op(A) or columns of op(B), by 32 bytes of k.
template <bool k_major, bool is_a>
__device__ uint4 load_piece(SharedAddress slab, int piece, int slice) {
  const auto [row, vector] = place_in_piece<k_major, is_a>();
  const int down = k_major ? piece : slice;
  const int across = k_major ? slice : piece;
  return ptx::load_matrices<!k_major>(slab + (swizzled(row, vector) ^ across * 32) +
                                      down * 16 * line_bytes);
}

/// The ring of stages. Copies run two stages past the segment's end. Nothing uses those, and the
/// edges clip them.
template <class Variant>
class Pipeline {
 public:
  __device__ Pipeline(const GemmCall& call, const Segment& segment, SharedAddress base, int warp)
      : a_(call.a, segment.member, segment.row * Tile::rows, segment.first_step * line_elements),
        b_(call.b, segment.member, segment.col * Tile::cols, segment.first_step * line_elements),
        base_(base),
        reading_(base),
        warp_(warp) {
#pragma unroll 1
    for (filling_ = base; filling_ != last(); filling_ += Tile::stage_bytes) {
#pragma unroll
      for (int part = 0; part < k_slices; ++part) copy_part(part);
    }
    wait();
  }

  __device__ void copy_part(int part) {
    a_.copy_part(filling_, part);
    b_.copy_part(filling_ + operand_bytes, part);
    if (part == k_slices - 1) ptx::commit_copies();
  }

  /// Once this stage is all in registers. After the barrier it can be filled again.
  __device__ void advance() {
    wait();
    filling_ = reading_;
    reading_ = reading_ == last() ? base_ : reading_ + Tile::stage_bytes;
  }

  __device__ uint4 a(int piece, int slice) const {
    return load_piece<Variant::a_k_major, true>(reading_ + warp_ / 2 * slab_bytes, piece, slice);
  }
  __device__ uint4 b(int piece, int slice) const {
    return load_piece<Variant::b_k_major, false>(reading_ + operand_bytes + warp_ % 2 * slab_bytes,
                                                 piece, slice);
  }

 private:
  __device__ SharedAddress last() const { return base_ + (Tile::stages - 1) * Tile::stage_bytes; }
  __device__ static void wait() {
    ptx::wait_for_copies<Tile::stages - 2>();
    __syncthreads();
  }

  Loader<Variant::a_k_major> a_;
  Loader<Variant::b_k_major> b_;
  SharedAddress base_;
  SharedAddress reading_;
  SharedAddress filling_ = 0;
  int warp_;
};

using WarpSums = Sums<warp_size>[pieces];

template <class Variant>
__device__ void multiply(WarpSums& sums, Pipeline<Variant> pipeline, int steps) {
  uint4 a[2][pieces];
  uint4 b[2][pieces];
  const auto load_slice = [&](int slice) {
#pragma unroll
    for (int piece = 0; piece < pieces; ++piece) a[slice % 2][piece] = pipeline.a(piece, slice);
#pragma unroll
    for (int piece = 0; piece < pieces; ++piece) b[slice % 2][piece] = pipeline.b(piece, slice);
  };
  load_slice(0);
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
#pragma unroll
    for (int slice = 0; slice < k_slices; ++slice) {
      pipeline.copy_part(slice);
      if (slice == k_slices - 1) pipeline.advance();
      load_slice((slice + 1) % k_slices);
#pragma unroll
      for (int i = 0; i < pieces * pieces; ++i) {
        ptx::mma_piece<Variant::type>(&sums[i / pieces][i % pieces * 8], a[slice % 2][i / pieces],
                                      b[slice % 2][i % pieces]);
      }
    }
  }
}

/// For split f32 inputs, whose first two slices are high parts and last two low. There are too few
/// registers to keep the products apart, so each stage's are added to the sums at once.
template <TensorType type, class Variant>
__device__ void multiply_parts(WarpSums& sums, Pipeline<Variant> pipeline, int stages) {
#pragma unroll 1
  for (int stage = 0; stage < stages; ++stage) {
#pragma unroll
    for (int top = 0; top < pieces; top += 2) {
      uint4 a[2][k_slices];
#pragma unroll
      for (int i = 0; i < 2 * k_slices; ++i) a[i / 4][i % 4] = pipeline.a(top + i / 4, i % 4);
#pragma unroll
      for (int col = 0; col < pieces; ++col) {
        if (top == 0) pipeline.copy_part(col);
        float high[2][8] = {};
        float cross[2][8] = {};
#pragma unroll
        for (int slice = 0; slice < k_slices; ++slice) {
          const uint4 b = pipeline.b(col, slice);
#pragma unroll
          for (int row = 0; row < 2; ++row) {
            if (slice < 2) ptx::mma_piece<type>(high[row], a[row][slice], b);
            ptx::mma_piece<type>(cross[row], a[row][slice ^ 2], b);
          }
        }
#pragma unroll
        for (int i = 0; i < 16; ++i) {
          sums[top + i / 8][8 * col + i % 8] +=
              high[i / 8][i % 8] + cross[i / 8][i % 8] * (1 / low_part_scale);
        }
      }
    }
    pipeline.advance();
  }
}

template <bool split>
__device__ void compute_tile(const MmaSyncArguments& args, SharedAddress base) {
  const GemmCall& call = args.call;
  const int warp = ptx::warp();
  Segment segment = args.schedule.at_unit(static_cast<int>(blockIdx.x));
  const int row = segment.row * Tile::rows + warp / 2 * warp_size;
  const int col = segment.col * Tile::cols + warp % 2 * warp_size;
  WarpSums sums = {};
  if constexpr (split) {
    const SplitMethod method = *args.scratch.method;
    if (method == SplitMethod::none) return;
    segment = segment.in_stages(method);
    const Pipeline<Variant<false, true, true>> pipeline(call, segment, base, warp);
    method == SplitMethod::f16 ? multiply_parts<TensorType::f16>(sums, pipeline, segment.steps)
                               : multiply_parts<TensorType::tf32>(sums, pipeline, segment.steps);
#pragma unroll
    for (int i = 0; i < pieces; ++i) {
      unscale<warp_size>(sums[i], args.scratch, segment.member, row + i * fragment_rows, col);
    }
  } else {
    with_variant(
        [&]<class Variant>(Variant) {
          multiply(sums, Pipeline<Variant>(call, segment, base, warp), segment.steps);
        },
        call.a.type == GemmType::bf16, call.a.k_major, call.b.k_major);
  }
  // The stages become the strips' buffers.
  ptx::wait_for_copies<0>();
  __syncthreads();
  finish_strips<warp_size>(sums, call, segment, row, col,
                           args.split_k ? static_cast<float4*>(args.scratch.partial_sums) : nullptr,
                           base + warp * fragment_rows * line_bytes, args.c_is_whole_vectors);
}

template <bool split>
__global__ void __launch_bounds__(Tile::threads, 2)
    gemm_mma_sync(const __grid_constant__ MmaSyncArguments args) {
  extern __shared__ __align__(1024) std::byte shared[];
  if constexpr (has_mma) compute_tile<split>(args, ptx::shared_address(shared));
}

}  // namespace

void launch_mma_sync(const GemmCall& call, const GemmShape& shape, const GemmPlan& plan,
                     const Scratch& scratch, cudaStream_t stream) {
  const auto kernel = shape.mode == GemmMode::single ? gemm_mma_sync<true> : gemm_mma_sync<false>;
  require_mma(kernel);
  launch(kernel,
         {.grid = static_cast<unsigned>(plan.blocks),
          .block = Tile::threads,
          .shared_bytes = Tile::shared_bytes,
          .stream = stream},
         {call, schedules_of(shape, plan).front(), shape.c_is_whole_vectors, plan.k_splits > 1,
          scratch});
}

}  // namespace headroom::kernels
