#pragma once

#include <vector>

#include "inspect/build.hpp"
#include "inspect/cuda/inputs.hpp"

namespace headroom::inspect {

struct Use {
  bool is_read = false;
  bool is_written = false;
};

struct Counted {
  ptx::Readings readings{};
  std::vector<Use> uses{};  ///< One for each input.
};

/// Launches the instrumented copy once, on fresh inputs. `time` is the untouched kernel's. Throws
/// InputError for a bad access, and UnavailableError if the copy fails in another way.
Counted count_launch(const Build& built, const Candidate& candidate, const Image& copy,
                     const Staged& staged, Seconds time, cudaStream_t stream);

}  // namespace headroom::inspect
