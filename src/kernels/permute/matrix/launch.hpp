#pragma once

#include <cuda_runtime_api.h>

#include "kernels/permute/matrix/plan.hpp"

namespace headroom::kernels {

/// `plan` is for `shape_of(call)`.
void launch_transpose(const TransposeCall& call, const TransposePlan& plan, cudaStream_t stream);

}  // namespace headroom::kernels
