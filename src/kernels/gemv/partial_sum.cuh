#pragma once

#include <cstdint>
#include <cstring>

namespace headroom::kernels {

/// A partial sum on its way through the workspace. It is written and read in one access, so a
/// reader that sees the call's flag has the sum, and no fence or zeroed counter is needed.
struct alignas(16) PartialSum {
  std::uint64_t flag;
  std::uint64_t bits;

  template <class Sum>
  __device__ static PartialSum of(Sum sum, std::uint64_t ready) {
    PartialSum partial{ready, 0};
    memcpy(&partial.bits, &sum, sizeof(sum));
    return partial;
  }

  template <class Sum>
  __device__ Sum value() const {
    Sum sum;
    memcpy(&sum, &bits, sizeof(sum));
    return sum;
  }
};

__device__ inline void write_partial_sum(PartialSum* slot, PartialSum partial) {
  asm volatile(
      "{ .reg .b128 both; mov.b128 both, {%1, %2}; st.relaxed.gpu.global.b128 [%0], both; }"
      :
      : "l"(slot), "l"(partial.flag), "l"(partial.bits));
}

__device__ inline PartialSum read_partial_sum(const PartialSum* slot) {
  PartialSum partial{};
  asm volatile(
      "{ .reg .b128 both; ld.relaxed.gpu.global.b128 both, [%2]; mov.b128 {%0, %1}, both; }"
      : "=l"(partial.flag), "=l"(partial.bits)
      : "l"(slot));
  return partial;
}

inline constexpr int partial_sums_per_batch = 4;

/// Waits for the first `count` sums of a batch, `step` slots apart, resets their flags and returns
/// their total.
template <class Sum>
__device__ Sum take_partial_sums(PartialSum* slots, int step, int count, std::uint64_t ready) {
  Sum total = 0;
  for (bool complete = false; !complete;) {
    PartialSum partials[partial_sums_per_batch];
#pragma unroll
    for (int i = 0; i < partial_sums_per_batch; ++i) {
      partials[i] = i < count ? read_partial_sum(slots + i * step) : PartialSum{ready, 0};
    }
    complete = true;
    total = 0;
#pragma unroll
    for (const PartialSum& partial : partials) {
      total += partial.value<Sum>();
      complete &= partial.flag == ready;
    }
  }
#pragma unroll
  for (int i = 0; i < partial_sums_per_batch; ++i) {
    if (i < count) write_partial_sum(slots + i * step, {});
  }
  return total;
}

}  // namespace headroom::kernels
