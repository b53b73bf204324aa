#include "backends/cuda/device_code/timing.hpp"

namespace headroom::cuda {
namespace {

constexpr unsigned no_sm = ~0U;

__device__ std::uint64_t global_nanoseconds() {
  std::uint64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__device__ unsigned this_sm() {
  unsigned sm = 0;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
  return sm;
}

/// The global timer ticks as rarely as once a microsecond, so a timestamp waits for a tick.
__device__ Timestamp timestamp_at_next_tick() {
  const std::uint64_t before = global_nanoseconds();
  std::uint64_t now = before;
  while (now == before) now = global_nanoseconds();
  return {static_cast<std::uint64_t>(clock64()), now, this_sm()};
}

__global__ void wait_for_host(const volatile TimerState* state, unsigned sample,
                              std::uint64_t timeout_ns) {
  const std::uint64_t began = global_nanoseconds();
  while (state->released_sample != sample && global_nanoseconds() - began < timeout_ns) {
  }
}

__global__ void timestamp_before(Timestamp* first) { *first = timestamp_at_next_tick(); }

/// Each SM counts its own cycles, so only a block on the first timestamp's SM can take the second.
__global__ void timestamp_after(Timestamp* first, TimerState* state) {
  const unsigned sm = this_sm();
  if (atomicCAS(&first->sm, sm, no_sm) != sm) return;
  const Timestamp second = timestamp_at_next_tick();
  state->cycles = second.cycles - first->cycles;
  state->nanoseconds = second.nanoseconds - first->nanoseconds;
}

/// Processes take turns on a GPU, and another's turn shows as a jump in the time.
__global__ void watch_for_pauses(double* paused_share) {
  constexpr std::uint64_t watch_ns = 6'000'000;  // Processes' turns last about 2 ms.
  constexpr std::uint64_t shortest_pause_ns = 50'000;
  const std::uint64_t began = global_nanoseconds();
  std::uint64_t now = began;
  std::uint64_t paused = 0;
  while (now - began < watch_ns) {
    const std::uint64_t before = now;
    now = global_nanoseconds();
    if (now - before >= shortest_pause_ns) paused += now - before;
  }
  *paused_share = static_cast<double>(paused) / static_cast<double>(now - began);
}

}  // namespace

void queue_blocking_kernel(const TimerState* state, unsigned sample, std::uint64_t timeout_ns,
                           cudaStream_t stream) {
  wait_for_host<<<1, 1, 0, stream>>>(state, sample, timeout_ns);
}

void queue_first_timestamp(Timestamp* first, cudaStream_t stream) {
  timestamp_before<<<1, 1, 0, stream>>>(first);
}

void queue_second_timestamp(Timestamp* first, TimerState* state, int sm_count,
                            cudaStream_t stream) {
  constexpr int blocks_per_sm = 2;  // An idle GPU deals blocks out evenly, so every SM gets one.
  timestamp_after<<<blocks_per_sm * sm_count, 1, 0, stream>>>(first, state);
}

void queue_pause_watch(double* paused_share, cudaStream_t stream) {
  watch_for_pauses<<<1, 1, 0, stream>>>(paused_share);
}

int compiled_capability() {
  cudaFuncAttributes attributes{};
  cudaFuncGetAttributes(&attributes, wait_for_host);
  const cudaError_t status = cudaGetLastError();
  if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction)
    return 0;
  // Any other error is left for the first launch to name.
  return status == cudaSuccess ? attributes.ptxVersion : 1;
}

}  // namespace headroom::cuda
