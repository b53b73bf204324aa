#pragma once

#include <cstddef>
#include <vector>

#include "headroom/trace.hpp"
#include "trace/messages.hpp"

namespace headroom::trace {

/// Follows the matrices of one GPU's GEMMs by their addresses, to find each one's reuse distance.
class ReuseTracker {
 public:
  /// A matrix that is forgotten counts as new, which puts all the others between its uses.
  static constexpr std::size_t most_remembered = 2048;

  void add_transfer(Bytes bytes) { so_far_.between += bytes; }
  void add_other_kernel(Seconds time) { so_far_.other_kernels += time; }

  /// Returns what ran since the largest of the matrices was last used, or else since the start.
  Reuse add_gemm(std::size_t process, const GemmMatrices& matrices);

 private:
  struct Used {
    std::size_t process;
    MatrixBytes matrix;
    Reuse so_far;
  };

  Reuse so_far_;              ///< Transfers and other kernels, since the start.
  std::vector<Used> recent_;  ///< The latest is last.
};

}  // namespace headroom::trace
