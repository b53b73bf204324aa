#include <map>

#include "kernels/cuda_error.hpp"
#include "kernels/gpu_traits.hpp"

namespace headroom::kernels {

GpuTraits current_gpu_traits() {
  int device = 0;
  check_cuda(cudaGetDevice(&device), "find the current device");
  // The memory's clock is slow to ask for.
  thread_local std::map<int, GpuTraits> remembered;
  if (const auto known = remembered.find(device); known != remembered.end()) return known->second;

  const auto attribute = [device](cudaDeviceAttr which) {
    int value = 0;
    check_cuda(cudaDeviceGetAttribute(&value, which, device), "read the device's properties");
    return value;
  };
  GpuTraits gpu{
      .capability = 10 * attribute(cudaDevAttrComputeCapabilityMajor) +
                    attribute(cudaDevAttrComputeCapabilityMinor),
      .sm_count = attribute(cudaDevAttrMultiProcessorCount),
      .threads_per_sm = attribute(cudaDevAttrMaxThreadsPerMultiProcessor),
      .shared_bytes_per_block = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin),
      .shared_bytes_per_sm = attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor),
      .l2_bytes = attribute(cudaDevAttrL2CacheSize),
      .has_fast_f64 = attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio) <= 2,
  };
  const double peak =
      2e3 * attribute(cudaDevAttrMemoryClockRate) * attribute(cudaDevAttrGlobalMemoryBusWidth) / 8;
  if (peak > 0) gpu.dram_bytes_per_second = peak;
  return remembered[device] = gpu;
}

}  // namespace headroom::kernels
