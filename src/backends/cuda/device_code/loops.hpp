#pragma once

#include <cuda_runtime_api.h>

#include "backends/cuda/device_code/elements.hpp"

namespace headroom::cuda {

inline constexpr int loop_input_bytes = 128 << 10;

/// A kernel that saturates one unit of an SM with a single block. It goes round one loop, so it can
/// be given any length. Every block reads the same `loop_input_bytes` of `type`.
struct LoopKernel {
  const char* name;
  void (*kernel)(void* data, int trips);
  DType type;
  int block_threads;
  double amount_per_trip;  ///< One thread's operations or bytes.

  void launch(void* data, int blocks, int trips, cudaStream_t stream) const {
    void* arguments[] = {static_cast<void*>(&data), &trips};
    cudaLaunchKernel(reinterpret_cast<const void*>(kernel), dim3(blocks), dim3(block_threads),
                     arguments, 0, stream);
  }
};

/// In f16, f32 or f64.
LoopKernel fma_loop(DType type);

/// In f16 or i8; from capability 8.0 in tf32 or f64; from 8.9 in e4m3.
LoopKernel mma_sync_loop(DType type, DType accumulate);
/// In f16, tf32, e4m3 or i8, on capability 9.0 only.
LoopKernel wgmma_loop(DType type, DType accumulate);

LoopKernel shared_read_loop();
LoopKernel l1_read_loop();

}  // namespace headroom::cuda
