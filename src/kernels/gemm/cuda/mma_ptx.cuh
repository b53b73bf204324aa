#pragma once

#include <cstdint>

#include "headroom/error.hpp"
#include "kernels/gemm/cuda/ptx.cuh"
#include "kernels/gemm/cuda/variants.cuh"
#include "kernels/launch.cuh"

// The warp's matrix instruction and asynchronous copies, which came with Ampere.
namespace headroom::kernels {

/// Where this is false the kernels are empty: they only have to link.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
inline constexpr bool has_mma = true;
#else
inline constexpr bool has_mma = false;
#ifdef __CUDA_ARCH__
#pragma nv_diag_suppress 177  // All that the kernels would use is then never referenced.
#endif
#endif

template <class Kernel>
void require_mma(Kernel kernel) {
  if (attributes_of(kernel).ptxVersion >= 80) return;
  throw UnavailableError(
      "headroom::gemm: the library was built only for GPUs older than Ampere; add 80 to "
      "CMAKE_CUDA_ARCHITECTURES");
}

namespace ptx {

/// Copies `bytes`, and fills the rest of `size` with zeros.
template <int size>
__device__ void copy_async(SharedAddress target, const void* source, int bytes) {
  if constexpr (size == 16) {  // NOLINT(bugprone-branch-clone): the asm differs.
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(target),
                 "l"(source), "r"(bytes));
  } else {
    asm volatile("cp.async.ca.shared.global.L2::128B [%0], [%1], 4, %2;" ::"r"(target), "l"(source),
                 "r"(bytes));
  }
}

__device__ inline void commit_copies() { asm volatile("cp.async.commit_group;"); }

template <int pending>
__device__ void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory");
}

/// Adds to a fragment the product of 32 bytes of k.
template <TensorType type>
__device__ void mma(float* sums, uint4 a, std::uint32_t b_low, std::uint32_t b_high) {
#define HEADROOM_MMA(depth, name)                                                     \
  asm volatile("mma.sync.aligned.m16n8k" #depth ".row.col.f32." name "." name         \
               ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])           \
               : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b_low), "r"(b_high))
  if constexpr (type == TensorType::f16) HEADROOM_MMA(16, "f16");
  if constexpr (type == TensorType::bf16) HEADROOM_MMA(16, "bf16");
  if constexpr (type == TensorType::tf32) HEADROOM_MMA(8, "tf32");
#undef HEADROOM_MMA
}

/// Adds to the two fragments of a 16 x 16 piece.
template <TensorType type>
__device__ void mma_piece(float* sums, uint4 a, uint4 b) {
  mma<type>(sums, a, b.x, b.y);
  mma<type>(sums + 4, a, b.z, b.w);
}

/// Adds to a fragment the product of 4 of k. Lane 4 r + c gives A's rows r and r + 8 and B's column
/// r, at c along k.
__device__ inline void mma_f64(double* sums, double a_upper, double a_lower, double b) {
#if __CUDA_ARCH__ >= 900
  asm volatile(
      "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
      "{%0, %1, %2, %3};"
      : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
      : "d"(a_upper), "d"(a_lower), "d"(b));
#else
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+d"(sums[2 * half]), "+d"(sums[2 * half + 1])
                 : "d"(half == 0 ? a_upper : a_lower), "d"(b));
  }
#endif
}

}  // namespace ptx

/// The row and the vector of a stored 16 x 16 piece whose address a lane gives to `load_matrices`.
/// A's 8 x 8 quarters come in the order that mma takes them, m first; B's come k first.
template <bool k_major, bool is_a>
__device__ int2 place_in_piece() {
  const int quarter = ptx::lane() / 8;
  const int mn_half = is_a ? quarter % 2 : quarter / 2;
  const int k_half = is_a ? quarter / 2 : quarter % 2;
  return {8 * (k_major ? mn_half : k_half) + ptx::lane() % 8, k_major ? k_half : mn_half};
}

}  // namespace headroom::kernels
