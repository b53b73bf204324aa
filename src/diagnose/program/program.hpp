#pragma once

#include <cstddef>
#include <vector>

#include "headroom/run.hpp"

namespace headroom::diagnosis {

/// What `diagnose` does for a run that has a trace.
void diagnose_program(Run& run);

/// A GEMM whose alignment may be what slows it, and the problem to time to find out.
struct AlignedTrial {
  std::size_t row = 0;
  Problem problem{};
};

/// For the GEMMs of a diagnosed run that have the most to gain, largest first.
std::vector<AlignedTrial> wanted_aligned_trials(const Run& run);

}  // namespace headroom::diagnosis
