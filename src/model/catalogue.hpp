#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "headroom/device.hpp"

// The tables of data/, which are built into the program.
namespace headroom {

/// What one SM can hold at a time.
struct OccupancyLimits {
  int threads = 0;
  int blocks = 0;
  int registers = 0;
  Bytes shared_memory{};
};

/// The segment of parts whose tensor cores run slower than those of their capability.
inline constexpr std::string_view cut_down = "cut-down";

struct Architecture {
  Capability capability{};
  std::string segment{};  ///< Empty where every card of the capability has these rates.
  std::string name{};
  /// For each SM, with an FMA as two. Zero is no such unit; absent is a rate without a source.
  std::map<MathUnit, double> operations_per_clock{};
  std::optional<OccupancyLimits> limits{};
};

struct Card {
  std::string name{};
  std::vector<std::string> aliases{};  ///< One that starts with "=" wins where several cards fit.
  Spec spec{};
  std::optional<Bandwidth> published_dram{};  ///< Only where the bus has no source.
  std::string note{};
  std::map<MathUnit, ClockedRate> published_math{};  ///< Only of cards with no capability: AMD's.
};

const std::vector<Architecture>& architectures();
const std::vector<Card>& catalogue();

/// Null for an unknown capability. With an unknown segment it is the fastest of the capability,
/// since a peak is an upper bound.
const Architecture* architecture_of(const Spec& spec);

}  // namespace headroom
