#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "kernels/gemm/cuda/launch.hpp"
#include "kernels/gemm/split.hpp"
#include "kernels/gemm/workspace.hpp"

// The kernels of one call, in the order they run: copy the inputs, multiply, add up the splits.
//
// Most start before the kernel ahead of them ends. Those must not use `__ldg` or other read-only
// loads, which ptxas moves ahead of the wait for it.
namespace headroom::kernels {

/// What the kernels that multiply need beside the call.
struct Scratch {
  void* partial_sums = nullptr;
  // Only where f32 inputs were split, which the device decides how to do.
  const SplitMethod* method = nullptr;
  /// For each vector, the square root of the factor that undoes its scaling.
  const float* a_scales = nullptr;
  const float* b_scales = nullptr;
  std::int64_t a_scales_per_member = 0;
  std::int64_t b_scales_per_member = 0;
};

/// Copies the 16-bit inputs that are not aligned, and returns the call on the copies.
GemmCall launch_repack(GemmCall call, const WorkspaceLayout& layout, std::byte* workspace,
                       cudaStream_t stream);

/// Splits f32 inputs, fills in `scratch`, and returns the call on the parts. Those are k-major, and
/// count as 16-bit elements whatever the method.
GemmCall launch_split(GemmCall call, const WorkspaceLayout& layout, std::byte* workspace,
                      Scratch& scratch, cudaStream_t stream);

/// With split-k these fill the partial sums and leave C alone. `shape` is that of the first call.
using Multiply = void(const GemmCall& call, const GemmShape& shape, const GemmPlan& plan,
                      const Scratch& scratch, cudaStream_t stream);
Multiply launch_wgmma;
Multiply launch_mma_sync;
Multiply launch_direct_half;
/// Given a method, it does nothing unless that is `none`.
Multiply launch_direct_single;

/// Of the wgmma kernel, in the current context.
int resident_clusters_of_four();

/// Adds the splits in order and writes C. With no splits, that is C = beta C + bias.
void launch_sum_splits(const GemmOutput& c, std::int64_t batch, const void* partial_sums,
                       int splits, cudaStream_t stream);

}  // namespace headroom::kernels
