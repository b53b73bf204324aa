#include "trace/reuse.hpp"

#include <algorithm>

namespace headroom::trace {

void ReuseTracker::add_gemm(std::size_t process, const GemmMatrices& matrices) {
  for (const auto& [address, bytes] : matrices)
    last_uses_[{process, address}] = {++uses_, bytes, so_far_};
  if (last_uses_.size() <= most_remembered) return;
  std::erase_if(last_uses_, [&](const auto& known) {
    return uses_ - known.second.number > most_remembered / 2;
  });
}

Reuse ReuseTracker::since_last_use(std::size_t process, const GemmMatrices& matrices) const {
  const MatrixBytes largest = std::ranges::max(matrices, {}, &MatrixBytes::bytes);
  const auto found = last_uses_.find({process, largest.address});
  // An allocator may have given the address to a much smaller matrix meanwhile.
  const bool is_known = found != last_uses_.end() && 2 * found->second.bytes >= largest.bytes;
  const Use last = is_known ? found->second : Use{};

  Reuse reuse{so_far_.between - last.so_far.between,
              so_far_.other_kernels - last.so_far.other_kernels};
  for (const auto& [place, use] : last_uses_) {
    if (use.number <= last.number) continue;
    const bool is_own = place.first == process &&
                        std::ranges::count(matrices, place.second, &MatrixBytes::address) > 0;
    if (!is_own) reuse.between += Bytes{use.bytes};
  }
  return reuse;
}

}  // namespace headroom::trace
