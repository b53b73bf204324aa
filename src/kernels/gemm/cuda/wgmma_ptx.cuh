#pragma once

#include <cstdint>

#include "kernels/gemm/cuda/ptx.cuh"
#include "kernels/gemm/cuda/variants.cuh"
#include "kernels/gemm/tiles.hpp"

// The warpgroup matrix instruction, on operands that TMA has loaded with the 128-byte swizzle.
namespace headroom::kernels::ptx {

/// Describes an operand of one instruction. Its 128-byte lines run along k, or else along m or n
/// with one slab for each 64 of those. Either way, eight lines make a 1024-byte group.
__device__ inline std::uint64_t describe(SharedAddress start) {
  constexpr std::uint64_t swizzle_128 = std::uint64_t{1} << 62;
  constexpr std::uint64_t group_stride = std::uint64_t{8 * line_bytes / 16} << 32;
  constexpr std::uint32_t slab_stride = slab_bytes / 16 << 16;
  return swizzle_128 | group_stride | (slab_stride | (start & 0x3ffff) / 16);
}

/// `descriptor` moved on by `bytes`. Only its low word can change.
__device__ inline std::uint64_t advance(std::uint64_t descriptor, int bytes) {
  return (descriptor >> 32 << 32) | (static_cast<std::uint32_t>(descriptor) + bytes / 16);
}

__device__ inline void begin_wgmmas() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

__device__ inline void commit_wgmmas() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int pending>
__device__ void wait_for_wgmmas() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(pending) : "memory");
}

/// Stops the compiler from moving uses of `sums` past this point, into a running wgmma.
template <int count>
__device__ void pin(float (&sums)[count]) {
#pragma unroll
  for (float& sum : sums) asm volatile("" : "+f"(sum)::"memory");
}

// Inline PTX must name each register, so the lists are built up by macros.
// clang-format off
#define HEADROOM_NAMES_8 "%0,%1,%2,%3,%4,%5,%6,%7"
#define HEADROOM_NAMES_16 HEADROOM_NAMES_8 ",%8,%9,%10,%11,%12,%13,%14,%15"
#define HEADROOM_NAMES_24 HEADROOM_NAMES_16 ",%16,%17,%18,%19,%20,%21,%22,%23"
#define HEADROOM_NAMES_32 HEADROOM_NAMES_24 ",%24,%25,%26,%27,%28,%29,%30,%31"
#define HEADROOM_NAMES_40 HEADROOM_NAMES_32 ",%32,%33,%34,%35,%36,%37,%38,%39"
#define HEADROOM_NAMES_48 HEADROOM_NAMES_40 ",%40,%41,%42,%43,%44,%45,%46,%47"
#define HEADROOM_NAMES_56 HEADROOM_NAMES_48 ",%48,%49,%50,%51,%52,%53,%54,%55"
#define HEADROOM_NAMES_64 HEADROOM_NAMES_56 ",%56,%57,%58,%59,%60,%61,%62,%63"
#define HEADROOM_NAMES_72 HEADROOM_NAMES_64 ",%64,%65,%66,%67,%68,%69,%70,%71"
#define HEADROOM_NAMES_80 HEADROOM_NAMES_72 ",%72,%73,%74,%75,%76,%77,%78,%79"
#define HEADROOM_NAMES_88 HEADROOM_NAMES_80 ",%80,%81,%82,%83,%84,%85,%86,%87"
#define HEADROOM_NAMES_96 HEADROOM_NAMES_88 ",%88,%89,%90,%91,%92,%93,%94,%95"
#define HEADROOM_NAMES_104 HEADROOM_NAMES_96 ",%96,%97,%98,%99,%100,%101,%102,%103"
#define HEADROOM_NAMES_112 HEADROOM_NAMES_104 ",%104,%105,%106,%107,%108,%109,%110,%111"
#define HEADROOM_NAMES_120 HEADROOM_NAMES_112 ",%112,%113,%114,%115,%116,%117,%118,%119"
#define HEADROOM_NAMES_128 HEADROOM_NAMES_120 ",%120,%121,%122,%123,%124,%125,%126,%127"
#define HEADROOM_4_AT(i) "+f"(sums[i]), "+f"(sums[(i) + 1]), "+f"(sums[(i) + 2]), "+f"(sums[(i) + 3])
#define HEADROOM_8_AT(i) HEADROOM_4_AT(i), HEADROOM_4_AT((i) + 4)
#define HEADROOM_SUMS_8 HEADROOM_8_AT(0)
#define HEADROOM_SUMS_16 HEADROOM_SUMS_8, HEADROOM_8_AT(8)
#define HEADROOM_SUMS_24 HEADROOM_SUMS_16, HEADROOM_8_AT(16)
#define HEADROOM_SUMS_32 HEADROOM_SUMS_24, HEADROOM_8_AT(24)
#define HEADROOM_SUMS_40 HEADROOM_SUMS_32, HEADROOM_8_AT(32)
#define HEADROOM_SUMS_48 HEADROOM_SUMS_40, HEADROOM_8_AT(40)
#define HEADROOM_SUMS_56 HEADROOM_SUMS_48, HEADROOM_8_AT(48)
#define HEADROOM_SUMS_64 HEADROOM_SUMS_56, HEADROOM_8_AT(56)
#define HEADROOM_SUMS_72 HEADROOM_SUMS_64, HEADROOM_8_AT(64)
#define HEADROOM_SUMS_80 HEADROOM_SUMS_72, HEADROOM_8_AT(72)
#define HEADROOM_SUMS_88 HEADROOM_SUMS_80, HEADROOM_8_AT(80)
#define HEADROOM_SUMS_96 HEADROOM_SUMS_88, HEADROOM_8_AT(88)
#define HEADROOM_SUMS_104 HEADROOM_SUMS_96, HEADROOM_8_AT(96)
#define HEADROOM_SUMS_112 HEADROOM_SUMS_104, HEADROOM_8_AT(104)
#define HEADROOM_SUMS_120 HEADROOM_SUMS_112, HEADROOM_8_AT(112)
#define HEADROOM_SUMS_128 HEADROOM_SUMS_120, HEADROOM_8_AT(120)

#define HEADROOM_WGMMA_OF(name, depth, majors, cols, count, a_at, b_at, add_at)          \
  if constexpr (type == TensorType::name)                                                \
  asm volatile("{ .reg .pred add; setp.ne.b32 add, %" #add_at ", 0;"                     \
               "  wgmma.mma_async.sync.aligned.m64n" #cols "k" #depth ".f32." #name "." #name \
               "  {" HEADROOM_NAMES_##count "}, %" #a_at ", %" #b_at ", add, 1, 1" majors "; }" \
               : HEADROOM_SUMS_##count                                                   \
               : "l"(a), "l"(b), "r"(int{add}), "n"(int{!a_k_major}), "n"(int{!b_k_major}))
#define HEADROOM_WGMMA(cols, sum_count, a_at, b_at, add_at, a_major_at, b_major_at)      \
  if constexpr (2 * count == (cols)) {                                                   \
    HEADROOM_WGMMA_OF(f16, 16, ", %" #a_major_at ", %" #b_major_at, cols, sum_count, a_at, b_at, add_at);  \
    HEADROOM_WGMMA_OF(bf16, 16, ", %" #a_major_at ", %" #b_major_at, cols, sum_count, a_at, b_at, add_at); \
    HEADROOM_WGMMA_OF(tf32, 8, "", cols, sum_count, a_at, b_at, add_at);                 \
  }
// clang-format on

/// Starts sums = A B, or sums += A B, for 64 rows, 2 `count` columns and 32 bytes of k.
template <TensorType type, bool a_k_major, bool b_k_major, int count>
__device__ void wgmma(float (&sums)[count], std::uint64_t a, std::uint64_t b, bool add) {
  static_assert(count % 8 == 0 && count <= 128);
  static_assert(type != TensorType::tf32 || (a_k_major && b_k_major));
  HEADROOM_WGMMA(16, 8, 8, 9, 10, 11, 12);
  HEADROOM_WGMMA(32, 16, 16, 17, 18, 19, 20);
  HEADROOM_WGMMA(48, 24, 24, 25, 26, 27, 28);
  HEADROOM_WGMMA(64, 32, 32, 33, 34, 35, 36);
  HEADROOM_WGMMA(80, 40, 40, 41, 42, 43, 44);
  HEADROOM_WGMMA(96, 48, 48, 49, 50, 51, 52);
  HEADROOM_WGMMA(112, 56, 56, 57, 58, 59, 60);
  HEADROOM_WGMMA(128, 64, 64, 65, 66, 67, 68);
  HEADROOM_WGMMA(144, 72, 72, 73, 74, 75, 76);
  HEADROOM_WGMMA(160, 80, 80, 81, 82, 83, 84);
  HEADROOM_WGMMA(176, 88, 88, 89, 90, 91, 92);
  HEADROOM_WGMMA(192, 96, 96, 97, 98, 99, 100);
  HEADROOM_WGMMA(208, 104, 104, 105, 106, 107, 108);
  HEADROOM_WGMMA(224, 112, 112, 113, 114, 115, 116);
  HEADROOM_WGMMA(240, 120, 120, 121, 122, 123, 124);
  HEADROOM_WGMMA(256, 128, 128, 129, 130, 131, 132);
}

}  // namespace headroom::kernels::ptx
