#include <cstdint>

#include "backends/cuda/device_code/keep.cuh"
#include "backends/cuda/device_code/loops.hpp"

// Each `multiply` adds a 16 x `depth` by `depth` x 8 product to a warp's accumulators, with the
// widest mma.sync that the architecture has.
namespace headroom::cuda {
namespace {

constexpr int block_threads = 512;
// A warp's tile, as in a GEMM: operands change from one instruction to the next, and so draw power.
constexpr int a_fragments = 2;
constexpr int b_fragments = 4;
constexpr int rounds_per_trip = 4;
constexpr int words_per_thread = 4 * a_fragments + 2 * b_fragments;

// The operands of every shape that fills a fragment: four words of A and two of B.
#define HEADROOM_MMA(shape, types, sum, word)                           \
  asm volatile("mma.sync.aligned." shape ".row.col." types              \
               " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
               : sum(d[0]), sum(d[1]), sum(d[2]), sum(d[3])             \
               : word(a[0]), word(a[1]), word(a[2]), word(a[3]), word(b[0]), word(b[1]))
// Older GPUs have some types only in an 8 x 8 shape, which is a quarter of that.
#define HEADROOM_MMA_IN_QUARTERS(shape, types, sum, word)                            \
  _Pragma("unroll") for (int i = 0; i < 4; ++i) asm volatile(                        \
      "mma.sync.aligned." shape ".row.col." types " {%0,%1}, {%2}, {%3}, {%0,%1};" : \
      sum(d[i % 2 * 2]), sum(d[i % 2 * 2 + 1]) : word(a[i]), word(b[i / 2]))

template <DType Type, class Sum, int sums = 4, class Operand = std::uint32_t>
struct MmaOf {
  using Word = Operand;
  using Sums = Sum[sums];
  static constexpr DType type = Type;
  static constexpr int depth = 8 * sizeof(Word) / size_of(Type);
};

struct HalfIntoFloat : MmaOf<DType::f16, float> {
  __device__ static void multiply(Sums& d, const Word* a, const Word* b) {
#if __CUDA_ARCH__ >= 800
    HEADROOM_MMA("m16n8k16", "f32.f16.f16.f32", "+f", "r");
#else
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      asm volatile(
          "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
          "{%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
          : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
          : "r"(a[2 * half]), "r"(a[2 * half + 1]), "r"(b[half]));
    }
#endif
  }
};

struct HalfIntoHalf : MmaOf<DType::f16, std::uint32_t, 2> {
  __device__ static void multiply(Sums& d, const Word* a, const Word* b) {
#if __CUDA_ARCH__ >= 800
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 "
        "{%0,%1}, {%2,%3,%4,%5}, {%6,%7}, {%0,%1};"
        : "+r"(d[0]), "+r"(d[1])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#else
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      asm volatile(
          "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3}, {%4}, {%0,%1};"
          : "+r"(d[0]), "+r"(d[1])
          : "r"(a[2 * half]), "r"(a[2 * half + 1]), "r"(b[half]));
    }
#endif
  }
};

struct Tf32IntoFloat : MmaOf<DType::tf32, float> {
  __device__ static void multiply([[maybe_unused]] Sums& d, [[maybe_unused]] const Word* a,
                                  [[maybe_unused]] const Word* b) {
#if __CUDA_ARCH__ >= 800
    HEADROOM_MMA("m16n8k8", "f32.tf32.tf32.f32", "+f", "r");
#else
    __trap();
#endif
  }
};

struct Fp8IntoFloat : MmaOf<DType::e4m3, float> {
  __device__ static void multiply([[maybe_unused]] Sums& d, [[maybe_unused]] const Word* a,
                                  [[maybe_unused]] const Word* b) {
#if __CUDA_ARCH__ >= 890
    HEADROOM_MMA("m16n8k32", "f32.e4m3.e4m3.f32", "+f", "r");
#else
    __trap();
#endif
  }
};

struct Int8IntoInt : MmaOf<DType::i8, int> {
  __device__ static void multiply(Sums& d, const Word* a, const Word* b) {
#if __CUDA_ARCH__ >= 800
    HEADROOM_MMA("m16n8k32", "s32.s8.s8.s32", "+r", "r");
#else
    HEADROOM_MMA_IN_QUARTERS("m8n8k16", "s32.s8.s8.s32", "+r", "r");
#endif
  }
};

struct DoubleIntoDouble : MmaOf<DType::f64, double, 4, double> {
  __device__ static void multiply([[maybe_unused]] Sums& d, [[maybe_unused]] const Word* a,
                                  [[maybe_unused]] const Word* b) {
#if __CUDA_ARCH__ >= 900
    HEADROOM_MMA("m16n8k8", "f64.f64.f64.f64", "+d", "d");
#elif __CUDA_ARCH__ >= 800
    HEADROOM_MMA_IN_QUARTERS("m8n8k4", "f64.f64.f64.f64", "+d", "d");
#else
    __trap();
#endif
  }
};

template <class Mma>
__global__ void __launch_bounds__(block_threads) mma_sync_probe(void* data, int trips) {
  const auto* operands = static_cast<const typename Mma::Word*>(data);
  typename Mma::Word words[words_per_thread];
#pragma unroll
  for (int i = 0; i < words_per_thread; ++i) words[i] = operands[i * blockDim.x + threadIdx.x];

  typename Mma::Sums sums[a_fragments * b_fragments] = {};
#pragma unroll 1
  for (int trip = 0; trip < trips; ++trip) {
#pragma unroll
    for (int i = 0; i < rounds_per_trip * a_fragments * b_fragments; ++i) {
      const int tile = i % (a_fragments * b_fragments);
      Mma::multiply(sums[tile], words + 4 * (tile % a_fragments),
                    words + 4 * a_fragments + 2 * (tile / a_fragments));
    }
  }

  float total = 0;
#pragma unroll
  for (const auto& tile : sums) {
#pragma unroll
    for (const auto sum : tile) total += static_cast<float>(sum);
  }
  keep(__float_as_uint(total), data);
}

template <class Mma>
LoopKernel loop_of() {
  static_assert(block_threads * words_per_thread * sizeof(typename Mma::Word) <= loop_input_bytes);
  constexpr double flops_per_multiply = 2 * 16 * 8 * Mma::depth;
  return {"mma.sync", mma_sync_probe<Mma>, Mma::type, block_threads,
          flops_per_multiply * rounds_per_trip * a_fragments * b_fragments / warp_threads};
}

}  // namespace

LoopKernel mma_sync_loop(DType type, DType accumulate) {
  if (type == DType::f64) return loop_of<DoubleIntoDouble>();
  if (type == DType::tf32) return loop_of<Tf32IntoFloat>();
  if (type == DType::e4m3) return loop_of<Fp8IntoFloat>();
  if (type == DType::i8) return loop_of<Int8IntoInt>();
  return accumulate == DType::f16 ? loop_of<HalfIntoHalf>() : loop_of<HalfIntoFloat>();
}

}  // namespace headroom::cuda
