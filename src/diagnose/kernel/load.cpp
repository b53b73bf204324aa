#include "diagnose/kernel/load.hpp"

#include <algorithm>
#include <cmath>

#include "diagnose/kernel/kernel.hpp"
#include "diagnose/limit.hpp"

namespace headroom::diagnosis {
namespace {

// For one SM in one cycle, since Volta.
constexpr double schedulers = 4;
constexpr double l1_sectors = 4;
constexpr double special_lanes = 16;

constexpr double sector = 32;
// Measured on Hopper: an atomic on one cache line, and the start of a block anywhere on the GPU.
constexpr double atomic_cycles = 3.4;
constexpr double block_start_cycles = 1.15;
constexpr double shared_atomic_cycles = 2;
/// A kernel that keeps no part this busy is waiting.
constexpr double busy_share = 0.55;
/// L2 takes writes at about half the rate at which it serves reads.
constexpr double l2_write_share = 0.6;
/// For a GPU whose L2 was not measured.
constexpr double l2_over_dram = 2;

}  // namespace

bool is_promoted(const Inspection& inspection) {
  // More than any function of the maths library does, so it is a computation in doubles by design.
  constexpr double most_flops_per_conversion = 100;
  const auto count = [&](Count name) { return count_of(inspection.counts, name); };
  return !inspection.compiled.takes_doubles && count(Count::promotion_instructions) > 0 &&
         count(Count::fp64_flops) > 0 &&
         count(Count::fp64_flops) <= most_flops_per_conversion * count(Count::fp64_conversions);
}

Arithmetic longest_arithmetic(const Result& result, const DeviceRecord& device) {
  const Inspection& inspection = *result.inspection;
  const auto flops = [&](Count name) { return Flops{count_of(inspection.counts, name)}; };
  const Flops promoted = is_promoted(inspection) ? flops(Count::fp64_flops) : Flops{};
  const std::array kinds{Arithmetic{MathUnit::fp32, flops(Count::fp32_flops) + promoted},
                         Arithmetic{MathUnit::fp64, flops(Count::fp64_flops) - promoted},
                         Arithmetic{MathUnit::fp16, flops(Count::fp16_flops)},
                         Arithmetic{inspection.compiled.tensor_unit.value_or(MathUnit::tensor_fp16),
                                    flops(Count::tensor_flops)}};
  Arithmetic longest = std::ranges::max(kinds, {}, [&](const Arithmetic& kind) {
    const auto roof = math_roof(device, kind.unit, std::nullopt);
    return roof ? kind.flops / roof->rate : Seconds{};
  });
  Flops counted;
  for (const Arithmetic& kind : kinds) counted += kind.flops;
  // The user's own figure stands for all the arithmetic.
  if (result.flops && std::abs((*result.flops - counted).value) > 1e-9 * counted.value)
    longest.flops = *result.flops;
  return longest;
}

std::optional<Load> Load::of(const Row& row) {
  const Result& result = row.result;
  const auto occupancy =
      result.launch ? occupancy_of(row.device.spec, *result.launch) : std::nullopt;
  const auto clock = result.clock ? result.clock : row.device.spec.clock;
  const auto dram = dram_roof(row.device, row.work);
  if (!occupancy || occupancy->blocks_per_sm == 0 || !clock || !dram ||
      !(result.seconds.value > 0) ||
      !(count_of(result.inspection->counts, Count::active_lanes) > 0)) {
    return std::nullopt;
  }
  return Load(row, *occupancy, *clock, dram->rate);
}

Load::Load(const Row& of_row, const Occupancy& of_launch, Hertz clock, Bandwidth dram)
    : row(of_row),
      inspection(*row.result.inspection),
      occupancy(of_launch),
      processors(*row.device.spec.processors),
      blocks(blocks_of(*row.result.launch)),
      warps(blocks * std::ceil(threads_per_block(*row.result.launch) / warp_size)),
      balance(blocks / processors / std::ceil(blocks / processors)),
      clock_(clock),
      dram_(dram),
      l2_(l2_over_dram * dram) {
  const auto& measured = row.device.ceilings.bandwidth;
  if (measured.contains(DataPath::l2)) l2_ = measured.at(DataPath::l2);
}

Seconds Load::sm_cycles(double count) const { return cycles(count / processors / balance); }

Seconds Load::math(MathUnit unit, double flops) const {
  const auto roof = math_roof(row.device, unit, clock_);
  return roof ? Flops{flops} / roof->rate / balance : Seconds{};
}

Seconds Load::busy(Part part) const {
  using enum Count;
  const Load& count = *this;
  const auto total = [&](Count requests, Count each) { return count[requests] * count[each]; };
  // A unit takes as long over a warp with idle lanes as over a full one.
  const double idling = warp_size / count[active_lanes];
  switch (part) {
    case Part::dram: {
      const Bytes touched{sector * (count[distinct_load_sectors] + count[distinct_store_sectors])};
      return row.is_cold() || !cache_holding(row.device, touched) ? through_dram(touched)
                                                                  : Seconds{};
    }
    case Part::l2_stores:
      return through_l2(Bytes{sector * (total(store_requests, sectors_per_store) +
                                        2 * total(atomic_requests, sectors_per_atomic))}) /
             l2_write_share;
    case Part::atomics:
      return cycles(atomic_cycles * count[hottest_atomics]);
    case Part::block_starts:
      return cycles(block_start_cycles * blocks);
    case Part::l1:
      return sm_cycles(
          std::max(count[load_requests], total(load_requests, sectors_per_load) / l1_sectors) +
          (total(store_requests, sectors_per_store) +
           total(local_requests, sectors_per_local_access)) /
              l1_sectors +
          total(shared_load_requests, passes_per_shared_load) +
          total(shared_store_requests, passes_per_shared_store) + count[shuffles] +
          shared_atomic_cycles * total(shared_atomic_requests, passes_per_shared_atomic));
    case Part::constants:
      return sm_cycles(total(constant_requests, passes_per_constant_load));
    case Part::issue:
      return sm_cycles(count[warp_instructions] / schedulers);
    case Part::fp64: {
      // Where FP64 is slow, a conversion takes the place of an FMA.
      const Seconds converting = std::max(sm_cycles(count[fp64_conversions] / special_lanes),
                                          math(MathUnit::fp64, 2 * count[fp64_conversions]));
      return idling * std::max(converting, math(MathUnit::fp64, count[fp64_flops]));
    }
    case Part::special:
      return idling * sm_cycles(count[special_ops] / special_lanes);
    default:
      return math(inspection.compiled.tensor_unit.value_or(MathUnit::tensor_fp16),
                  count[tensor_flops]);
  }
}

Part Load::busiest() const {
  Part most = Part::dram;
  for (std::size_t i = 0; i < part_count; ++i) {
    if (busy(static_cast<Part>(i)) > busy(most)) most = static_cast<Part>(i);
  }
  return most;
}

bool Load::is_waiting() const { return busy(busiest()) < busy_share * (time() - launch()); }

Seconds Load::chain_time() const {
  const double rounds = std::ceil(occupancy.waves);
  return cycles((*this)[Count::chain_cycles] / warps * rounds);
}

double Load::busy_schedulers() const {
  const double used = std::min(blocks, processors);
  return used * std::min({schedulers, warps / used, static_cast<double>(occupancy.warps_per_sm)});
}

Seconds Load::launch() const {
  return row.is_cold() ? launch_delay(row.device).value_or(Seconds{}) : Seconds{};
}

Seconds Load::floor() const {
  using enum Count;
  const Load& count = *this;
  const double use = count[active_lanes] / warp_size;
  const double instructions = (count[essential_instructions] - count[local_requests]) * use;
  const double passes = count[shared_load_requests] * count[needed_passes_per_shared_load] +
                        count[shared_store_requests] * count[needed_passes_per_shared_store] +
                        count[load_requests] * count[needed_sectors_per_load] / l1_sectors;
  const double converting = is_promoted(inspection) ? count[fp64_conversions] / warp_size : 0;
  const Seconds in_sm =
      balance * sm_cycles(std::max((instructions - converting) / schedulers, passes * use));
  const Seconds storing =
      through_l2(Bytes{sector * count[store_requests] * count[needed_sectors_per_store]} * use) /
      l2_write_share;
  return std::max(launch() + std::max(in_sm, storing), row.limit ? row.limit->time : Seconds{});
}

double Load::gain(Seconds saving) const {
  constexpr Seconds shortest{1e-6};
  return std::max(1.0, time() / std::max({time() - saving, floor(), shortest}));
}

Hotspot hotspot_of(const Inspection& inspection,
                   const std::function<double(const Counts&)>& amount) {
  Hotspot hotspot;
  double most = 0;
  for (const SourceLine& line : inspection.lines) {
    const double own = amount(line.counts);
    hotspot.total += own;
    if (own > most) hotspot.line = &line;
    most = std::max(most, own);
  }
  return hotspot;
}

}  // namespace headroom::diagnosis
