#pragma once

#include <cstdint>
#include <vector>

#include "workflows/bench.hpp"

namespace headroom {

/// The problems that `headroom::gemm` is judged on. docs/bench.md lists the sets.
std::vector<Job> gemm_suite(std::uint64_t seed);

}  // namespace headroom
