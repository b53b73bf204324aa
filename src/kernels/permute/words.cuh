#pragma once

#include <cstdint>

#include "kernels/packet.cuh"

// Single instructions on words of up to 16 bytes. They are in PTX because the compiler otherwise
// branches around each, or works out the address of shared memory again for each.
namespace headroom::kernels {

#if __CUDA_ARCH__ >= 800
#define HEADROOM_PREFETCH ".L2::256B"
#else
#define HEADROOM_PREFETCH ""
#endif
#define HEADROOM_IF(operand) "{ .reg .pred p; setp.ne.b32 p, " operand ", 0; @p "

/// Of 4, 8 or 16 bytes, and undefined unless `wanted`. As with Reuse::nearby, DRAM is asked for
/// 256 bytes at once.
template <class T, bool rounds_down>
__device__ T load_word(const void* pointer, bool wanted) {
  auto address = reinterpret_cast<std::uintptr_t>(pointer);
  if constexpr (rounds_down) address &= ~(sizeof(T) - 1);
  const int flag = wanted;
  T word;
  if constexpr (sizeof(T) == 4) {  // NOLINT(bugprone-branch-clone): the asm differs.
    asm volatile(HEADROOM_IF("%2") "ld.global.nc" HEADROOM_PREFETCH ".u32 %0, [%1]; }"
                 : "=r"(word)
                 : "l"(address), "r"(flag));
  } else if constexpr (sizeof(T) == 8) {
    asm volatile(HEADROOM_IF("%2") "ld.global.nc" HEADROOM_PREFETCH ".u64 %0, [%1]; }"
                 : "=l"(word)
                 : "l"(address), "r"(flag));
  } else {
    word = load_packet<Reuse::nearby>(pointer, wanted);
  }
  return word;
}

/// Into L2. Any address will do.
__device__ inline void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

__device__ inline unsigned dynamic_shared_address() {
  auto address = static_cast<unsigned>(__cvta_generic_to_shared(shared_array<char>()));
  asm volatile("" : "+r"(address));
  return address;
}

/// Stores the low `bytes` of `word`, if `wanted`.
template <int bytes, class T>
__device__ void store_shared(unsigned address, T word, bool wanted) {
  const int flag = wanted;
#define HEADROOM_STORE(type, value, ...)                                                 \
  asm volatile(HEADROOM_IF("%1") "st.shared." type " [%0], " value "; }" ::"r"(address), \
               "r"(flag), __VA_ARGS__)
  if constexpr (bytes == 1) {  // NOLINT(bugprone-branch-clone): the PTX differs.
    HEADROOM_STORE("u8", "%2", "r"(word));
  } else if constexpr (bytes == 2) {
    HEADROOM_STORE("u16", "%2", "r"(word));
  } else if constexpr (bytes == 4) {
    HEADROOM_STORE("u32", "%2", "r"(word));
  } else if constexpr (bytes == 8) {
    HEADROOM_STORE("u64", "%2", "l"(word));
  } else {
    HEADROOM_STORE("v4.u32", "{%2, %3, %4, %5}", "r"(word.x), "r"(word.y), "r"(word.z),
                   "r"(word.w));
  }
#undef HEADROOM_STORE
}

#undef HEADROOM_IF
#undef HEADROOM_PREFETCH

/// Of 4, 8 or 16 bytes.
template <class T>
__device__ T load_shared(unsigned address) {
  T word;
  if constexpr (sizeof(T) == 4) {  // NOLINT(bugprone-branch-clone): the asm differs.
    asm volatile("ld.shared.u32 %0, [%1];" : "=r"(word) : "r"(address));
  } else if constexpr (sizeof(T) == 8) {
    asm volatile("ld.shared.u64 %0, [%1];" : "=l"(word) : "r"(address));
  } else {
    asm volatile("ld.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(word.x), "=r"(word.y), "=r"(word.z), "=r"(word.w)
                 : "r"(address));
  }
  return word;
}

/// Byte i of the result is the byte of `word` that hexadecimal digit i of `selector` names.
__device__ inline unsigned select_bytes(unsigned word, int selector) {
  asm("prmt.b32 %0, %0, 0, %1;" : "+r"(word) : "r"(selector));
  return word;
}

}  // namespace headroom::kernels
