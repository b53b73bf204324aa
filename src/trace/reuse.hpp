#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

#include "headroom/trace.hpp"
#include "trace/messages.hpp"

namespace headroom::trace {

/// Follows the matrices of one GPU's GEMMs by their addresses, to find each one's reuse distance.
class ReuseTracker {
 public:
  /// Beyond this many matrices, those that have been idle longest are forgotten, and count as new.
  static constexpr std::size_t most_remembered = 16'384;

  void add_transfer(Bytes bytes) { so_far_.between += bytes; }
  void add_other_kernel(Seconds time) { so_far_.other_kernels += time; }
  void add_gemm(std::size_t process, const GemmMatrices& matrices);

  /// What has run since the largest of the matrices was last used, or else since the start. It
  /// reads all that is remembered, so ask only for a sample of the calls.
  Reuse since_last_use(std::size_t process, const GemmMatrices& matrices) const;

 private:
  struct Use {
    std::size_t number = 0;  ///< From 1.
    double bytes = 0;
    Reuse so_far{};
  };

  Reuse so_far_;  ///< Transfers and other kernels, since the start.
  std::size_t uses_ = 0;
  std::map<std::pair<std::size_t, std::uint64_t>, Use> last_uses_;  ///< By process and address.
};

}  // namespace headroom::trace
