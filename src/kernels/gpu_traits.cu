#include "kernels/cuda_error.hpp"
#include "kernels/gpu_traits.hpp"

namespace headroom::kernels {

GpuTraits current_gpu_traits() {
  int device = 0;
  check_cuda(cudaGetDevice(&device), "find the current device");
  // The runtime answers these from memory, so a cache would add only a lock.
  const auto attribute = [device](cudaDeviceAttr which) {
    int value = 0;
    check_cuda(cudaDeviceGetAttribute(&value, which, device), "read the device's properties");
    return value;
  };
  return {
      .capability = 10 * attribute(cudaDevAttrComputeCapabilityMajor) +
                    attribute(cudaDevAttrComputeCapabilityMinor),
      .sm_count = attribute(cudaDevAttrMultiProcessorCount),
      .threads_per_sm = attribute(cudaDevAttrMaxThreadsPerMultiProcessor),
      .shared_bytes_per_block = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin),
      .shared_bytes_per_sm = attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor),
      .l2_bytes = attribute(cudaDevAttrL2CacheSize),
      .has_fast_f64 = attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio) <= 2,
  };
}

}  // namespace headroom::kernels
