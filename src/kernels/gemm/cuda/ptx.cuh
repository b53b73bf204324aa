#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>

#include "kernels/mbarrier.cuh"

// Instructions that all the GEMM kernels share. Shared memory is named by 32-bit addresses.
namespace headroom::kernels::ptx {

__device__ inline int lane() { return static_cast<int>(threadIdx.x % 32); }

/// The shuffle tells the compiler that the whole warp has one value.
__device__ inline int warp() { return __shfl_sync(~0U, static_cast<int>(threadIdx.x / 32), 0); }

__device__ inline uint4 load_vector(SharedAddress address) {
  uint4 v;
  asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
               : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
               : "r"(address));
  return v;
}

__device__ inline void store_vector(SharedAddress address, uint4 v) {
  asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(address), "r"(v.x), "r"(v.y),
               "r"(v.z), "r"(v.w));
}

/// `Bits` is an unsigned integer of 2, 4 or 8 bytes.
template <class Bits>
__device__ Bits load_shared(SharedAddress address) {
  Bits bits = 0;
  if constexpr (sizeof(Bits) == 2)
    asm volatile("ld.shared.b16 %0, [%1];" : "=h"(bits) : "r"(address));
  if constexpr (sizeof(Bits) == 4)
    asm volatile("ld.shared.b32 %0, [%1];" : "=r"(bits) : "r"(address));
  if constexpr (sizeof(Bits) == 8)
    asm volatile("ld.shared.b64 %0, [%1];" : "=l"(bits) : "r"(address));
  return bits;
}

template <class Bits>
__device__ void store_shared(SharedAddress address, Bits bits) {
  if constexpr (sizeof(Bits) == 2)
    asm volatile("st.shared.b16 [%0], %1;" ::"r"(address), "h"(bits));
  if constexpr (sizeof(Bits) == 4)
    asm volatile("st.shared.b32 [%0], %1;" ::"r"(address), "r"(bits));
  if constexpr (sizeof(Bits) == 8)
    asm volatile("st.shared.b64 [%0], %1;" ::"r"(address), "l"(bits));
}

/// Four 8 x 8 matrices. Lane 8 i + r names row r of matrix i; lane 4 r + c gets its pair c.
template <bool transpose = false>
__device__ inline uint4 load_matrices(SharedAddress row) {
  uint4 v;
  if constexpr (transpose) {  // NOLINT(bugprone-branch-clone): the asm differs.
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "r"(row));
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "r"(row));
  }
  return v;
}

/// The reverse of `load_matrices`, to `row` or, from Hopper on, transposed to `turned`.
__device__ inline void store_matrices(SharedAddress row, [[maybe_unused]] SharedAddress turned,
                                      [[maybe_unused]] bool transpose, uint4 v) {
#if __CUDA_ARCH__ >= 900
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %6, 0;"
      "  @!p stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%2, %3, %4, %5};"
      "  @p stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%1], {%2, %3, %4, %5}; }" ::"r"(row),
      "r"(turned), "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w), "r"(int{transpose}));
#else
  const std::uint32_t pairs[] = {v.x, v.y, v.z, v.w};
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const SharedAddress pair = __shfl_sync(~0U, row, 8 * i + lane() / 4) + lane() % 4 * 4;
    asm volatile("st.shared.b32 [%0], %1;" ::"r"(pair), "r"(pairs[i]));
  }
#endif
}

/// To global memory, for another SM to read.
__device__ inline void store_in_l2(float4* target, float4 v) {
  asm volatile("st.global.cg.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(target), "f"(v.x), "f"(v.y),
               "f"(v.z), "f"(v.w)
               : "memory");
}

__device__ inline std::uint32_t round_pair(float low, float high, bool bf16) {
  if (bf16) {
    const __nv_bfloat162 pair = __floats2bfloat162_rn(low, high);
    return reinterpret_cast<const std::uint32_t&>(pair);
  }
  const __half2 pair = __floats2half2_rn(low, high);
  return reinterpret_cast<const std::uint32_t&>(pair);
}

/// Of the element in the low 16 bits.
__device__ inline float to_float(std::uint32_t bits, bool bf16) {
  return bf16 ? __uint_as_float(bits << 16)
              : __half2float(__ushort_as_half(static_cast<std::uint16_t>(bits)));
}

}  // namespace headroom::kernels::ptx
