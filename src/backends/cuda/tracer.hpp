#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "measure/device.hpp"
#include "model/kernel_names.hpp"

namespace headroom::cuda {

/// The longest kernel that `launch` runs, by CUPTI's activity tracing, which needs no privileges.
/// Absent if CUPTI is missing or taken by a profiler, or if the launch runs no kernel.
std::optional<TracedKernel> trace_longest_kernel(const Launch& launch, cudaStream_t stream);

/// The fields that every version of CUPTI's kernel record since the fourth begins with. Stating
/// them here lets the project build with toolkits that leave CUPTI out.
struct CuptiKernelRecord {
  std::uint32_t kind;
  std::array<std::uint8_t, 2> cache_settings;
  std::uint16_t registers;
  std::array<std::uint32_t, 2> partition_settings;
  std::uint64_t start;
  std::uint64_t end;
  std::uint64_t completed;
  std::array<std::uint32_t, 3> device_context_stream;
  std::array<std::int32_t, 3> grid;
  std::array<std::int32_t, 3> block;
  std::int32_t static_shared_bytes;
  std::int32_t dynamic_shared_bytes;
  std::array<std::uint32_t, 2> local_bytes;
  std::uint32_t correlation_id;
  std::int64_t grid_id;
  const char* name;
};

}  // namespace headroom::cuda
