#pragma once

#include <atomic>
#include <cstdint>
#include <random>

namespace headroom::kernels {

/// The value with which one call's blocks mark their partial sums as ready.
///
/// Clearing the workspace would cost a launch, so each call takes 64 random bits that nothing in it
/// can have foreseen. Readers reset the flags, so that a graph can be replayed.
inline std::uint64_t fresh_ready_flag() {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  static std::atomic<std::uint64_t> calls = [] {
    std::random_device random;
    return std::uint64_t{random()} << 32 | random();
  }();
  return calls++ * golden_ratio | 1;
}

}  // namespace headroom::kernels
