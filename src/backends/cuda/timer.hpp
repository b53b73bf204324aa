#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "backends/cuda/array.hpp"
#include "measure/device.hpp"

namespace headroom::cuda {

/// Times launches on one stream of the current device. A sample queues
///
///   blocking kernel, [L2 eviction,] timestamp, event, the launches, event, timestamp
///
/// and the blocking kernel holds the GPU until the host has queued the rest, or until the batch's
/// head start is over.
class Timer {
 public:
  explicit Timer(cudaStream_t stream);

  Sample time(const Launch& launch, const SampleBatch& batch);

 private:
  cudaStream_t stream_;
  int sm_count_;
  Array other_data_;
  Array first_timestamp_;
  std::shared_ptr<void> state_;
  std::shared_ptr<CUevent_st> started_;
  std::shared_ptr<CUevent_st> stopped_;
  unsigned samples_ = 0;
};

/// The share of a few milliseconds in which the current device ran other processes' work.
double share_taken_by_others(cudaStream_t stream);

}  // namespace headroom::cuda
