#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "headroom/names.hpp"

namespace headroom {

enum class FindingId {
  at_limit,
  above_limit,
  below_limit,  ///< Short of the limit, and the evidence does not say why.
  cache_resident,
  cold_start,
  unit_mismatch,
  noisy,
  different_output,
  launch_bound,
  too_few_threads,
  low_occupancy,
  wave_quantization,
  tile_quantization,
  uncoalesced,
  bank_conflicts,
  divergence,
  fp64_promotion,
  local_memory,
  atomic_contention,
  dependency_chain,
  instruction_cache,
  cliff,
  unaligned,
  kernel_switch,
  lost_reuse,
  clock_drop,
  gpu_idle,
  slow_transfer,
  regression,
  outlier,
};
constexpr auto spellings(FindingId) {
  return std::array{"at-limit",
                    "above-limit",
                    "below-limit",
                    "cache-resident",
                    "cold-start",
                    "unit-mismatch",
                    "noisy",
                    "different-output",
                    "launch-bound",
                    "too-few-threads",
                    "low-occupancy",
                    "wave-quantization",
                    "tile-quantization",
                    "uncoalesced",
                    "bank-conflicts",
                    "divergence",
                    "fp64-promotion",
                    "local-memory",
                    "atomic-contention",
                    "dependency-chain",
                    "instruction-cache",
                    "cliff",
                    "unaligned",
                    "kernel-switch",
                    "lost-reuse",
                    "clock-drop",
                    "gpu-idle",
                    "slow-transfer",
                    "regression",
                    "outlier"};
}

enum class Basis { measured, inferred };
constexpr auto spellings(Basis) { return std::array{"measured", "inferred"}; }

struct Finding {
  FindingId id = FindingId::below_limit;
  Basis basis = Basis::inferred;
  std::string message{};
  std::string next_step{};
  std::map<std::string, double> evidence{};  ///< The message's numbers, in base units.
  std::vector<std::string> ruled_out{};      ///< Usual suspects, each with its reason.
  std::optional<double> max_speedup{};       ///< Never more than the roofline allows.
  std::optional<int> line{};
  std::vector<std::size_t> results{};  ///< Of a top-level finding: the rows that it is about.
  std::string file{};                  ///< That of `line`, where it is not the one that was named.
};

}  // namespace headroom
