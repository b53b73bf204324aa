#pragma once

#include <cuda.h>

#include "kernels/cuda_error.hpp"
#include "kernels/driver_function.hpp"

#define HEADROOM_DRIVER(name) kernels::driver_function<decltype(name)>(#name, 12040)

namespace headroom::test {

/// A green context of two SMs that need not lie together, so that large clusters cannot run in it.
class SmallContext {
 public:
  SmallContext() {
    int device = 0;
    kernels::check_cuda(cudaGetDevice(&device), "find the current device");
    kernels::check_cuda(cudaFree(nullptr), "start the runtime");
    CUdevResource all{};
    CUdevResource few{};
    unsigned groups = 1;
    CUdevResourceDesc description = nullptr;
    CUcontext context = nullptr;
    const bool failed =
        HEADROOM_DRIVER(cuDeviceGetDevResource)(device, &all, CU_DEV_RESOURCE_TYPE_SM) ||
        HEADROOM_DRIVER(cuDevSmResourceSplitByCount)(&few, &groups, &all, nullptr,
                                                     ignore_coscheduling, 2) ||
        HEADROOM_DRIVER(cuDevResourceGenerateDesc)(&description, &few, 1) ||
        HEADROOM_DRIVER(cuGreenCtxCreate)(&green_, description, device,
                                          CU_GREEN_CTX_DEFAULT_STREAM) ||
        HEADROOM_DRIVER(cuCtxFromGreenCtx)(&context, green_) ||
        HEADROOM_DRIVER(cuCtxPushCurrent)(context);
    if (failed) return;
    HEADROOM_DRIVER(cuStreamCreate)(&stream_, CU_STREAM_NON_BLOCKING);
    HEADROOM_DRIVER(cuCtxPopCurrent)(&context);
  }
  SmallContext(const SmallContext&) = delete;
  SmallContext& operator=(const SmallContext&) = delete;
  ~SmallContext() {
    if (stream_ != nullptr) cudaStreamDestroy(stream_);
    if (green_ != nullptr) HEADROOM_DRIVER(cuGreenCtxDestroy)(green_);
  }

  /// Null if the GPU cannot be divided so.
  cudaStream_t stream() const { return stream_; }

 private:
  static constexpr unsigned ignore_coscheduling = 1;  // CUDA 12.4's header does not name it.

  CUgreenCtx green_ = nullptr;
  cudaStream_t stream_ = nullptr;
};

}  // namespace headroom::test
