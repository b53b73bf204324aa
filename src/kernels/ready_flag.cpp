#include "kernels/ready_flag.hpp"

#include <atomic>
#include <random>

namespace headroom::kernels {

std::uint64_t fresh_ready_flag() {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  static std::atomic<std::uint64_t> calls = [] {
    std::random_device random;
    return std::uint64_t{random()} << 32 | random();
  }();
  return calls++ * golden_ratio | 1;
}

}  // namespace headroom::kernels
