#pragma once

#include <cuda_runtime_api.h>

#include "kernels/permute/plan.hpp"

namespace headroom::kernels {

void launch_permute(const PermutePlan& plan, cudaStream_t stream);

}  // namespace headroom::kernels
