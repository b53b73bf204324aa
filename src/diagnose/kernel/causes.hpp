#pragma once

#include <fmt/core.h>

#include <cmath>
#include <optional>
#include <string>

#include "diagnose/kernel/load.hpp"

// Why a counted kernel is short of its limit.
namespace headroom::diagnosis {

/// A finding, and what its fault costs. Faults overlap with each other and with useful work, so the
/// cost is known only between bounds: the lower decides whether it is worth a finding, and the
/// upper what a cure can gain.
struct Cause {
  Finding finding{};
  const SourceLine* line = nullptr;  ///< Null for the kernel as a whole.
  Seconds least{};
  Seconds most{};
};

/// An average, to a tenth: "32", "4.1".
inline std::string brief(double number) {
  return fmt::format("{:g}", std::round(10 * number) / 10);
}

// memory_causes.cpp
std::optional<Cause> scattered_accesses(const Load& load);
std::optional<Cause> conflicting_banks(const Load& load);
std::optional<Cause> local_traffic(const Load& load);
std::optional<Cause> queued_atomics(const Load& load);
std::optional<Cause> queued_shared_atomics(const Load& load);

// issue_causes.cpp
std::optional<Cause> idle_lanes(const Load& load);
std::optional<Cause> promoted_floats(const Load& load);
std::optional<Cause> serial_arithmetic(const Load& load);
std::optional<Cause> oversized_code(const Load& load);

// launch_causes.cpp
std::optional<Cause> small_grid(const Load& load);
std::optional<Cause> ragged_last_wave(const Load& load);
std::optional<Cause> few_resident_warps(const Load& load);

// The words for faults that compiling alone can show too.
Finding local_memory_finding(const Compiled& compiled);
Finding small_grid_finding(const LaunchShape& launch, int processors);
Finding last_wave_finding(const LaunchShape& launch, int processors, int blocks_per_sm);
Finding occupancy_finding(const LaunchShape& launch, const Occupancy& occupancy);
inline constexpr const char* promotion_cure =
    "Unless that is meant, give literals an f suffix (0.5f) and call the float functions (sqrtf, "
    "expf).";

/// Suspicions from the compiler's figures and the launch's shape, for a row with no counts.
std::vector<Cause> static_causes(const Row& row);

}  // namespace headroom::diagnosis
