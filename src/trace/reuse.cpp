#include "trace/reuse.hpp"

#include <algorithm>
#include <ranges>

namespace headroom::trace {

Reuse ReuseTracker::add_gemm(std::size_t process, const GemmMatrices& matrices) {
  const auto is = [&](const Used& used, const MatrixBytes& matrix) {
    return used.matrix.address == matrix.address && used.process == process;
  };
  const auto is_own = [&](const Used& used) {
    return is(used, matrices[0]) || is(used, matrices[1]) || is(used, matrices[2]);
  };
  const MatrixBytes largest = std::ranges::max(matrices, {}, &MatrixBytes::bytes);

  Reuse reuse = so_far_;
  for (const Used& used : std::views::reverse(recent_)) {
    // An allocator may have given the address to a much smaller matrix meanwhile.
    if (is(used, largest) && 2 * used.matrix.bytes >= largest.bytes) {
      reuse = {reuse.between - used.so_far.between,
               reuse.other_kernels - used.so_far.other_kernels};
      break;
    }
    if (!is_own(used)) reuse.between += Bytes{used.matrix.bytes};
  }

  std::erase_if(recent_, is_own);
  if (recent_.size() > most_remembered) recent_.erase(recent_.begin(), recent_.begin() + 3);
  for (const MatrixBytes& matrix : matrices) {
    const bool is_repeat = !recent_.empty() && is(recent_.back(), matrix);  // As in A A'.
    if (!is_repeat) recent_.push_back({process, matrix, so_far_});
  }
  return reuse;
}

}  // namespace headroom::trace
