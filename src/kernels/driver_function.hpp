#pragma once

#include <cuda_runtime_api.h>

namespace headroom::kernels {

/// A function of the driver as CUDA 12.0 or `version` has it, or null. It is found through the
/// runtime, so that programs need not link the driver.
template <class Function>
Function* driver_function(const char* name, [[maybe_unused]] unsigned version = 12000) {
  void* function = nullptr;
#if CUDART_VERSION >= 12050
  cudaGetDriverEntryPointByVersion(name, &function, version, cudaEnableDefault, nullptr);
#else
  cudaGetDriverEntryPoint(name, &function, cudaEnableDefault, nullptr);
#endif
  return reinterpret_cast<Function*>(function);
}

}  // namespace headroom::kernels
