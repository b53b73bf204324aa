#pragma once

#include <optional>

#include "headroom/run.hpp"

namespace headroom {

inline constexpr int warp_size = 32;

double blocks_of(const LaunchShape& launch);
double threads_per_block(const LaunchShape& launch);

/// The resource that keeps one more block off an SM.
enum class Scarce { threads, blocks, registers, shared_memory };
constexpr auto spellings(Scarce) {
  return std::array{"threads", "blocks", "registers", "shared memory"};
}

struct Occupancy {
  int blocks_per_sm = 0;  ///< 0 if a block does not fit at all.
  int warps_per_sm = 0;
  double share = 0;  ///< Of the warps that an SM can hold.
  double waves = 0;  ///< The grid, over the blocks that the GPU holds at once.
  Scarce scarce = Scarce::threads;
};

/// What the launch's resources allow, as CUDA's occupancy calculator has it. Absent for a GPU whose
/// limits are unknown. `launch.shared_memory` is a block's static and dynamic memory together.
std::optional<Occupancy> occupancy_of(const Spec& spec, const LaunchShape& launch);

}  // namespace headroom
