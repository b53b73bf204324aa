#pragma once

#include <cmath>
#include <cstdint>
#include <random>

namespace headroom {

/// The same on every machine: the standard fixes the engine's output, but not what a distribution
/// makes of it.
class SeededDraws {
 public:
  explicit SeededDraws(std::uint64_t seed) : engine_(seed) {}

  std::size_t below(std::size_t bound) { return engine_() % bound; }

  double log_uniform(double least, double most) {
    return least * std::pow(most / least, static_cast<double>(engine_() >> 11) * 0x1p-53);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace headroom
