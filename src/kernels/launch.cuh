#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <map>
#include <utility>

#include "kernels/cuda_error.hpp"
#include "kernels/gpu_traits.hpp"

namespace headroom::kernels {

struct LaunchConfig {
  dim3 grid{};
  dim3 block{};
  std::size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
  /// Hopper and later: blocks along y that form a cluster.
  unsigned cluster_height = 1;
  /// The kernel may start before the one ahead of it ends, and must call `wait_for_earlier_kernels`
  /// before it touches memory. Ignored unless the kernel was compiled for Hopper or later.
  bool starts_early = false;
};

__device__ inline void wait_for_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

__device__ inline void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

/// Asking takes as long as a good part of a launch, so the first answer is kept. Read only what the
/// compiler fixed, and not what `cudaFuncSetAttribute` can change.
template <class Kernel>
const cudaFuncAttributes& attributes_of(Kernel kernel) {
  thread_local std::map<std::pair<int, const void*>, cudaFuncAttributes> remembered;
  std::pair key{0, reinterpret_cast<const void*>(kernel)};
  check_cuda(cudaGetDevice(&key.first), "find the current device");
  if (const auto known = remembered.find(key); known != remembered.end()) return known->second;
  cudaFuncAttributes attributes{};
  check_cuda(cudaFuncGetAttributes(&attributes, kernel), "load a kernel");
  return remembered[key] = attributes;
}

/// The device's capability does not tell: a new GPU also runs PTX that was made for an old one.
template <class Kernel>
bool is_compiled_for_hopper(Kernel kernel) {
  return attributes_of(kernel).ptxVersion >= 90;
}

/// Threads share a kernel's limit, so none may lower it to what its own launch needs.
template <class Kernel>
void allow_all_shared_memory(Kernel kernel) {
  const int bytes = current_gpu_traits().shared_bytes_per_block -
                    static_cast<int>(attributes_of(kernel).sharedSizeBytes);
  check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
             "give a kernel its shared memory");
}

/// `config` as the runtime takes it. It points into `attributes`.
template <class Kernel>
cudaLaunchConfig_t native_config(Kernel kernel, const LaunchConfig& config,
                                 cudaLaunchAttribute (&attributes)[2]) {
  constexpr std::size_t default_shared_limit = 48 * 1024;
  if (config.shared_bytes > default_shared_limit) allow_all_shared_memory(kernel);
  unsigned count = 0;
  if (config.starts_early && is_compiled_for_hopper(kernel)) {
    attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[count++].val.programmaticStreamSerializationAllowed = 1;
  }
  if (config.cluster_height > 1) {
    attributes[count].id = cudaLaunchAttributeClusterDimension;
    attributes[count++].val.clusterDim = {1, config.cluster_height, 1};
  }
  return {config.grid, config.block, config.shared_bytes, config.stream, attributes, count};
}

/// Whether the stream's context can run the launch's clusters. The device's properties do not
/// tell: a MIG slice or a green context may have too few SMs that lie together.
template <class Kernel>
bool allows_cluster(Kernel kernel, const LaunchConfig& config) {
  if (config.cluster_height == 1) return true;
  if (!is_compiled_for_hopper(kernel)) return false;
  cudaLaunchAttribute attributes[2]{};
  const cudaLaunchConfig_t native = native_config(kernel, config, attributes);
  int largest = 0;
  check_cuda(cudaOccupancyMaxPotentialClusterSize(&largest, kernel, &native),
             "find the largest cluster");
  return static_cast<unsigned>(largest) >= config.cluster_height;
}

template <class Arguments>
void launch(void (*kernel)(Arguments), const LaunchConfig& config, const Arguments& arguments) {
  cudaLaunchAttribute attributes[2]{};
  const cudaLaunchConfig_t native = native_config(kernel, config, attributes);
  check_cuda(cudaLaunchKernelEx(&native, kernel, arguments), "launch a kernel");
}

}  // namespace headroom::kernels
