#pragma once

#include <cstdint>

#include "kernels/mbarrier.cuh"

namespace headroom::kernels {

#if __CUDA_ARCH__ >= 900
/// Where the first block of a cluster receives the others' sums. A barrier over the cluster would
/// do the same in a microsecond more, since it flushes every store.
template <class Sum>
class ClusterSums {
 public:
  /// Every thread calls `open` as it starts, and `wait_until_open` before any sends.
  __device__ static void open(int outputs) {
    if (blockIdx.y == 0 && threadIdx.x == 0) {
      ptx::init_barrier(barrier(), 1);
      ptx::arrive_expecting(barrier(), static_cast<int>((gridDim.y - 1) * outputs * sizeof(Sum)));
      asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
    asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
  }

  __device__ static void wait_until_open() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

  __device__ static void send(Sum* slot, Sum sum) {
    const auto in_first_block = [](ptx::SharedAddress address) {
      asm("mapa.shared::cluster.u32 %0, %0, 0;" : "+r"(address));
      return address;
    };
    const ptx::SharedAddress target = in_first_block(ptx::shared_address(slot));
    if constexpr (sizeof(Sum) == 4) {  // NOLINT(bugprone-branch-clone): the PTX differs.
      asm volatile(
          "st.async.shared::cluster.mbarrier::complete_tx::bytes.f32 [%0], %1, [%2];" ::"r"(target),
          "f"(sum), "r"(in_first_block(barrier()))
          : "memory");
    } else {
      asm volatile(
          "st.async.shared::cluster.mbarrier::complete_tx::bytes.f64 [%0], %1, [%2];" ::"r"(target),
          "d"(sum), "r"(in_first_block(barrier()))
          : "memory");
    }
  }

  __device__ static void wait_until_full() { ptx::wait(barrier(), 0); }

 private:
  __device__ static ptx::SharedAddress barrier() {
    __shared__ std::uint64_t word;
    return ptx::shared_address(&word);
  }
};
#endif

}  // namespace headroom::kernels
