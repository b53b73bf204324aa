#pragma once

#include <cmath>
#include <optional>

#include "model/occupancy.hpp"

namespace headroom::diagnosis {

/// In each SM, since Volta. Each issues one warp's instruction in a cycle.
inline constexpr double schedulers = 4;

/// How a launch lies on its GPU.
struct Grid {
  Occupancy occupancy{};
  double processors = 0;
  double blocks = 0;
  double block_threads = 0;

  /// Absent without a launch that fits a known GPU, and for a kernel that talks to other GPUs: that
  /// waits for them, on few blocks by design.
  static std::optional<Grid> of(const Result& result, const DeviceRecord& device);

  double block_warps() const { return std::ceil(block_threads / warp_size); }
  double warps() const { return blocks * block_warps(); }
  /// The warps that the whole GPU has room for.
  double room() const { return processors * occupancy.warps_per_sm / occupancy.share; }
  /// The average SM's blocks, as a share of the busiest one's.
  double balance() const { return blocks / processors / std::ceil(blocks / processors); }
};

/// Libraries' kernels, and those on the tensor cores, give up occupancy for registers and shared
/// memory on purpose.
bool is_tuned(const Result& result);

}  // namespace headroom::diagnosis
