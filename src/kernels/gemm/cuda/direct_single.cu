// f32 products that read A and B where they lie, whatever they hold. It serves products too small
// or thin to repay splitting, and data that cannot be split.
//
// Where the tensor cores do f64 as fast as the FMA units do f32, it multiplies in f64, so that an
// element of C is rounded just once. Elsewhere it sums each step with FMAs, and then the steps.
#include <algorithm>
#include <type_traits>

#include "kernels/gemm/cuda/epilogue.cuh"
#include "kernels/gemm/cuda/mma_ptx.cuh"
#include "kernels/gemm/cuda/stages.hpp"
#include "kernels/gemm/schedule.hpp"

namespace headroom::kernels {
namespace {

constexpr int single_threads = 128;
constexpr int single_stages = 3;

struct SingleArguments {
  GemmCall call;
  Schedule schedule;
  bool a_is_aligned;
  bool b_is_aligned;
  bool c_is_whole_vectors;
  float4* splits;  ///< Null without split-k.
  const SplitMethod* method;
};

/// One step of `side` vectors of A or B in shared memory, stored as they are in the matrix. The
/// padding puts the 32 elements that a warp reads at once in different banks.
template <int side, bool k_major>
struct Stage {
  static constexpr int rows = k_major ? side : split_depth;
  static constexpr int cols = k_major ? split_depth : side;
  static constexpr int pitch = cols + (k_major ? 4 : 8);

  static constexpr int place(int vector, int k) {
    return k_major ? vector * pitch + k : k * pitch + vector;
  }

  /// `length` elements at a time. What lies past the edges becomes zero.
  template <int length>
  __device__ static void copy(const float* stage, const GemmInput& input, int member, int first,
                              int k) {
    constexpr int across = cols / length;
    constexpr int rows_apart = single_threads / across;
    const int row = static_cast<int>(threadIdx.x / across);
    const int col = static_cast<int>(threadIdx.x % across) * length;
    const int input_row = (k_major ? first : k) + row;
    const int input_col = (k_major ? k : first) + col;
    const int rows_left = static_cast<int>(input.rows) - input_row;
    const int bytes = 4 * std::clamp(static_cast<int>(input.cols) - input_col, 0, +length);
    const float* source = input.at<float>(member, input_row, input_col);
    const ptx::SharedAddress target = ptx::shared_address(stage + row * pitch + col);
#pragma unroll
    for (int i = 0; i < rows; i += rows_apart, source += rows_apart * input.stride) {
      ptx::copy_async<4 * length>(target + 4 * i * pitch, source, i < rows_left ? bytes : 0);
    }
  }
};

template <int side>
constexpr int stage_floats =
    std::max(side * Stage<side, true>::pitch, split_depth* Stage<side, false>::pitch);

template <int side>
__device__ void copy_step(const float* stage, const GemmInput& input, bool is_aligned, int member,
                          int first, int k) {
  const auto copy = [&]<class Layout>(Layout) {
    if (is_aligned) return Layout::template copy<4>(stage, input, member, first, k);
    Layout::template copy<1>(stage, input, member, first, k);
  };
  input.k_major ? copy(Stage<side, true>{}) : copy(Stage<side, false>{});
}

/// Adds one step to a warp's quarter of the tile. `a` and `b` point at its first vectors.
template <int side, class A, class B, int strips, int count>
__device__ void add_step(double (&sums)[strips][count], const float* a, const float* b, int depth) {
  a += A::place(ptx::lane() / 4, ptx::lane() % 4);
  b += B::place(ptx::lane() / 4, ptx::lane() % 4);
#pragma unroll
  for (int k = 0; k < split_depth; k += 4) {
    if (k == split_depth / 2 && depth <= k) break;
    double left[side / 16];
    double right[side / 16];
#pragma unroll
    for (int i = 0; i < side / 16; ++i) {
      left[i] = a[A::place(8 * i, k)];
      right[i] = b[B::place(8 * i, k)];
    }
#pragma unroll
    for (int i = 0; i < strips * count / 4; ++i) {
      const int strip = i / (count / 4);
      const int f = i % (count / 4);
      ptx::mma_f64(&sums[strip][4 * f], left[2 * strip], left[2 * strip + 1], right[f]);
    }
  }
}

template <int side, class A, class B, int strips, int count>
__device__ void add_step(float (&sums)[strips][count], const float* a, const float* b, int depth) {
  a += A::place(ptx::lane() / 4, 0);
  b += B::place(ptx::lane() % 4 * 2, 0);
  float step[strips * count] = {};
#pragma unroll 4
  for (int k = 0; k < depth; ++k) {
#pragma unroll
    for (int i = 0; i < strips * count; ++i) {
      step[i] += a[A::place(i / count * fragment_rows + i % 4 / 2 * 8, k)] *
                 b[B::place(i % count / 4 * fragment_cols + i % 2, k)];
    }
  }
#pragma unroll
  for (int i = 0; i < strips * count; ++i) sums[i / count][i % count] += step[i];
}

template <int side, class Sum>
__device__ void compute_tile(const SingleArguments& args, const Segment& segment) {
  constexpr int half = side / 2;
  constexpr int floats = stage_floats<side>;
  const GemmCall& call = args.call;
  const int warp = ptx::warp();
  const int row = segment.row * side + warp / 2 * half;
  const int col = segment.col * side + warp % 2 * half;
  const auto stage = [](int step) {
    return shared_array<float>() + step % single_stages * 2 * floats;
  };

  Sum sums[half / fragment_rows][half / 2] = {};
#pragma unroll 1
  for (int step = 1 - single_stages; step < segment.steps; ++step) {
    ptx::wait_for_copies<single_stages - 2>();
    __syncthreads();
    if (const int next = step + single_stages - 1; next < segment.steps) {
      const int k = (segment.first_step + next) * split_depth;
      copy_step<side>(stage(next), call.a, args.a_is_aligned, segment.member, segment.row * side,
                      k);
      copy_step<side>(stage(next) + floats, call.b, args.b_is_aligned, segment.member,
                      segment.col * side, k);
    }
    ptx::commit_copies();
    if (step < 0 || row >= call.c.rows || col >= call.c.cols) continue;
    const int depth = min(
        static_cast<int>(call.a.depth()) - (segment.first_step + step) * split_depth, +split_depth);
    with_variant<false>(
        [&]<class Variant>(Variant) {
          using A = Stage<side, Variant::a_k_major>;
          using B = Stage<side, Variant::b_k_major>;
          add_step<side, A, B>(sums, stage(step) + A::place(warp / 2 * half, 0),
                               stage(step) + floats + B::place(warp % 2 * half, 0), depth);
        },
        call.a.k_major, call.b.k_major);
  }

  float rounded[half / fragment_rows][half / 2];  // As `Sums`, this crashes nvcc 12.4.
#pragma unroll
  for (int i = 0; i < half * half / 32; ++i) {
    rounded[i / (half / 2)][i % (half / 2)] =
        static_cast<float>(sums[i / (half / 2)][i % (half / 2)]);
  }
  __syncthreads();  // The stages become the strips' buffers.
  finish_strips<half, true>(rounded, call, segment, row, col, args.splits,
                            ptx::shared_address(stage(0)) + warp * fragment_rows * line_bytes,
                            args.c_is_whole_vectors);
}

template <int side, class Sum>
__global__ void __launch_bounds__(single_threads, side == 64 ? 4 : 6)
    gemm_direct_single(const __grid_constant__ SingleArguments args) {
  if constexpr (has_mma) {
    let_next_kernel_start();
    wait_for_earlier_kernels();
    if (args.method != nullptr && *args.method != SplitMethod::none) return;
    for (unsigned unit = blockIdx.x; unit < args.schedule.end_unit; unit += gridDim.x) {
      compute_tile<side, Sum>(args, args.schedule.at_unit(static_cast<int>(unit)));
    }
  }
}

}  // namespace

void launch_direct_single(const GemmCall& call, const GemmShape& shape, const GemmPlan& plan,
                          const Scratch& scratch, cudaStream_t stream) {
  const bool large = plan.tile_rows == 64;
  const auto kernel = plan.engine == GemmEngine::direct_fma
                          ? (large ? gemm_direct_single<64, float> : gemm_direct_single<32, float>)
                      : large ? gemm_direct_single<64, double>
                              : gemm_direct_single<32, double>;
  require_mma(kernel);
  launch(
      kernel,
      {.grid = dim3(plan.blocks),
       .block = single_threads,
       .shared_bytes =
           sizeof(float) * single_stages * 2 * (large ? stage_floats<64> : stage_floats<32>),
       .stream = stream,
       .starts_early = true},
      {call, schedules_of(shape, plan).front(), shape.a.is_aligned(), shape.b.is_aligned(),
       shape.c_is_whole_vectors,
       plan.k_splits > 1 ? static_cast<float4*>(scratch.partial_sums) : nullptr, scratch.method});
}

}  // namespace headroom::kernels
