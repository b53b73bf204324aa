#include <cstdint>

#include "backends/cuda/device_code/keep.cuh"
#include "backends/cuda/device_code/loops.hpp"
#include "kernels/gemm/cuda/hopper_ptx.cuh"
#include "kernels/gemm/cuda/wgmma_ptx.cuh"

// A comes from registers and B from shared memory: the form that moves the fewest bytes, and so
// holds the highest clock.
namespace headroom::cuda {
namespace {

namespace ptx = kernels::ptx;

constexpr int warpgroup_threads = 128;
constexpr int block_threads = 4 * warpgroup_threads;
constexpr int tile_rows = 64;
constexpr int tile_cols = 128;
constexpr int step_bytes = 32;  // The part of each column of B that one instruction reads.
constexpr int steps = kernels::line_bytes / step_bytes;
constexpr int b_words = tile_cols * kernels::line_bytes / sizeof(std::uint32_t);
constexpr int a_words = 4;
constexpr int instructions_per_trip = 4 * steps;

using Fragment = std::uint32_t[a_words];
using FloatSums = float[64];
using IntSums = int[64];
using HalfSums = std::uint32_t[32];

// clang-format off
#define HEADROOM_WORDS_4(i) "+r"(sums[i]), "+r"(sums[(i) + 1]), "+r"(sums[(i) + 2]), "+r"(sums[(i) + 3])
#define HEADROOM_WORDS_16(i) \
  HEADROOM_WORDS_4(i), HEADROOM_WORDS_4((i) + 4), HEADROOM_WORDS_4((i) + 8), HEADROOM_WORDS_4((i) + 12)
#define HEADROOM_WORDS_32(i) HEADROOM_WORDS_16(i), HEADROOM_WORDS_16((i) + 16)
// `flags` add to the sums and, in the types that have more, negate and transpose nothing.
#define HEADROOM_PROBE(form, names, a_and_b, flags, ...)                                \
  asm volatile("wgmma.mma_async.sync.aligned.m64n128" form " {" names "}, " a_and_b ", " flags ";" \
               : __VA_ARGS__ : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b))
#define HEADROOM_PROBE_64(form, flags, ...) \
  HEADROOM_PROBE(form, HEADROOM_NAMES_64, "{%64,%65,%66,%67}, %68", flags, __VA_ARGS__)
// clang-format on

template <DType Type, class Sums>
__device__ void multiply(Sums& sums, const Fragment& a, std::uint64_t b) {
  if constexpr (sizeof(Sums) == sizeof(HalfSums)) {
    HEADROOM_PROBE("k16.f16.f16.f16", HEADROOM_NAMES_32, "{%32,%33,%34,%35}, %36", "1, 1, 1, 0",
                   HEADROOM_WORDS_32(0));
  } else if constexpr (Type == DType::f16) {  // NOLINT(bugprone-branch-clone): the asm differs.
    HEADROOM_PROBE_64("k16.f32.f16.f16", "1, 1, 1, 0", HEADROOM_SUMS_64);
  } else if constexpr (Type == DType::tf32) {
    HEADROOM_PROBE_64("k8.f32.tf32.tf32", "1, 1, 1", HEADROOM_SUMS_64);
  } else if constexpr (Type == DType::e4m3) {
    HEADROOM_PROBE_64("k32.f32.e4m3.e4m3", "1, 1, 1", HEADROOM_SUMS_64);
  } else {
    HEADROOM_PROBE_64("k32.s32.s8.s8", "1", HEADROOM_WORDS_32(0), HEADROOM_WORDS_32(32));
  }
}

template <DType Type, class Sums>
__global__ void __launch_bounds__(block_threads, 1) wgmma_probe(void* data, int trips) {
  const auto* operands = static_cast<const std::uint32_t*>(data);
  __shared__ __align__(1024) std::uint32_t b[b_words];
  for (unsigned i = threadIdx.x; i < b_words; i += blockDim.x) b[i] = operands[i];
  Fragment a[steps];
#pragma unroll
  for (int i = 0; i < steps * a_words; ++i) {
    a[i / a_words][i % a_words] = operands[b_words + i * blockDim.x + threadIdx.x];
  }
  ptx::fence_for_tma();
  __syncthreads();

  Sums sums = {};
  const std::uint64_t first = ptx::describe(ptx::shared_address(b));
#pragma unroll 1
  for (int trip = 0; trip < trips; ++trip) {
    ptx::begin_wgmmas();
#pragma unroll
    for (int i = 0; i < instructions_per_trip; ++i) {
      const Fragment& a_step = a[(i + i / steps) % steps];
      const std::uint64_t b_step = ptx::advance(first, i % steps * step_bytes);
      multiply<Type>(sums, a_step, b_step);
    }
    ptx::commit_wgmmas();
    // While one warpgroup waits, the others keep the tensor cores busy.
    ptx::wait_for_wgmmas<0>();
  }

  float total = 0;
#pragma unroll
  for (const auto sum : sums) total += static_cast<float>(sum);
  keep(__float_as_uint(total), data);
}

template <DType Type, class Sums>
LoopKernel loop_of() {
  static_assert((b_words + block_threads * steps * a_words) * sizeof(std::uint32_t) <=
                loop_input_bytes);
  constexpr int depth = step_bytes / size_of(Type);
  constexpr double flops_per_multiply = 2 * tile_rows * tile_cols * depth;
  return {"wgmma", wgmma_probe<Type, Sums>, Type, block_threads,
          flops_per_multiply * instructions_per_trip / warpgroup_threads};
}

}  // namespace

LoopKernel wgmma_loop(DType type, DType accumulate) {
  using enum DType;
  if (type == tf32) return loop_of<tf32, FloatSums>();
  if (type == e4m3) return loop_of<e4m3, FloatSums>();
  if (type == i8) return loop_of<i8, IntSums>();
  return accumulate == f16 ? loop_of<f16, HalfSums>() : loop_of<f16, FloatSums>();
}

}  // namespace headroom::cuda
