#pragma once

#include <cuda_runtime_api.h>

#include <optional>

#include "measure/device.hpp"
#include "model/kernel_names.hpp"

namespace headroom::cuda {

/// The longest kernel that `launch` runs, by CUPTI's activity tracing, which needs no privileges.
/// Absent if CUPTI is missing or taken by a profiler, or if the launch runs no kernel.
std::optional<TracedKernel> trace_longest_kernel(const Launch& launch, cudaStream_t stream);

}  // namespace headroom::cuda
