#include "model/occupancy.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/catalogue.hpp"

namespace headroom {
namespace {

// A warp takes all its registers from one of the SM's four files.
constexpr double register_files = 4;
constexpr double register_granule = 256;

double product(const std::array<std::int64_t, 3>& sizes) {
  return static_cast<double>(sizes[0]) * static_cast<double>(sizes[1]) *
         static_cast<double>(sizes[2]);
}

double round_up(double amount, double granule) { return std::ceil(amount / granule) * granule; }

double shared_memory_taken(Capability capability, Bytes asked) {
  // Since Ampere the driver keeps a kibibyte of each block's for itself.
  return capability.major >= 8 ? round_up((asked + kibibyte).value, 128)
                               : round_up(asked.value, 256);
}

}  // namespace

double blocks_of(const LaunchShape& launch) { return product(launch.grid); }
double threads_per_block(const LaunchShape& launch) { return product(launch.block); }

std::optional<Occupancy> occupancy_of(const Spec& spec, const LaunchShape& launch) {
  const Architecture* architecture = architecture_of(spec);
  if (architecture == nullptr || !architecture->limits || !spec.processors) return std::nullopt;
  const OccupancyLimits& limits = *architecture->limits;
  const double warps = std::ceil(threads_per_block(launch) / warp_size);
  const double most_warps = static_cast<double>(limits.threads) / warp_size;
  const double registers = round_up(launch.registers.value_or(1) * warp_size, register_granule);
  const double warps_with_registers =
      register_files * std::floor(limits.registers / register_files / std::max(registers, 1.0));
  const double shared =
      shared_memory_taken(architecture->capability, launch.shared_memory.value_or(Bytes{}));

  const auto [blocks, scarce] = std::min(
      {std::pair{std::floor(most_warps / warps), Scarce::threads},
       {limits.blocks, Scarce::blocks},
       {std::floor(warps_with_registers / warps), Scarce::registers},
       {std::floor(limits.shared_memory.value / std::max(shared, 1.0)), Scarce::shared_memory}});
  return Occupancy{.blocks_per_sm = static_cast<int>(blocks),
                   .warps_per_sm = static_cast<int>(blocks * warps),
                   .share = blocks * warps / most_warps,
                   .waves = blocks > 0 ? blocks_of(launch) / (blocks * *spec.processors) : 0,
                   .scarce = scarce};
}

}  // namespace headroom
