#pragma once

#include "kernels/gemm/cost_constants.hpp"
#include "kernels/gemm/plan.hpp"

namespace headroom::kernels {

/// Good for ranking the plans of one shape, from cold caches.
double estimated_nanoseconds(const GemmShape& shape, const GpuTraits& gpu, const GemmPlan& plan,
                             const GemmCosts& costs = {});

}  // namespace headroom::kernels
