#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace headroom::cuda {

struct Timestamp {
  std::uint64_t cycles;
  std::uint64_t nanoseconds;
  unsigned sm;
};

/// Pinned memory through which the host releases the blocking kernel and the GPU reports the clock.
struct TimerState {
  unsigned released_sample;
  std::uint64_t cycles;
  std::uint64_t nanoseconds;
};

/// Holds the stream until the host releases `sample`, or until the timeout.
void queue_blocking_kernel(const TimerState* state, unsigned sample, std::uint64_t timeout_ns,
                           cudaStream_t stream);

void queue_first_timestamp(Timestamp* first, cudaStream_t stream);
/// Posts the cycles and the time since `first`.
void queue_second_timestamp(Timestamp* first, TimerState* state, int sm_count, cudaStream_t stream);

/// Measures the share of a few milliseconds in which the GPU ran other processes' work.
void queue_pause_watch(double* paused_share, cudaStream_t stream);

/// The capability, as GpuTraits counts it, for which the current device's code was compiled. It is
/// 0 if the build was made for other GPUs only.
int compiled_capability();

}  // namespace headroom::cuda
