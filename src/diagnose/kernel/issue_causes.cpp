#include <fmt/core.h>

#include <algorithm>

#include "diagnose/kernel/causes.hpp"
#include "model/format.hpp"

namespace headroom::diagnosis {
namespace {

Hotspot most_of(const Load& load, Count name) {
  return hotspot_of(load.inspection, [&](const Counts& counts) { return count_of(counts, name); });
}

/// The time to issue the instructions that must stay, on the schedulers that have warps.
Seconds issue_floor(const Load& load) {
  return load.cycles(load[Count::essential_instructions] / load.busy_schedulers()) /
         (load.blocks > load.processors ? load.balance : 1);
}

}  // namespace

std::optional<Cause> idle_lanes(const Load& load) {
  constexpr double divergent = 0.75;
  const double use = load[Count::active_lanes] / warp_size;
  if (use >= divergent) return std::nullopt;
  const Hotspot worst = hotspot_of(load.inspection, [](const Counts& counts) {
    return count_of(counts, Count::warp_instructions) *
           (warp_size - count_of(counts, Count::active_lanes));
  });
  if (worst.line == nullptr) return std::nullopt;
  const Seconds issuing =
      std::min(load.time(),
               std::max({load.busy(Part::issue), load.busy(Part::fp64), load.busy(Part::special)}));
  const double threads = threads_per_block(*load.row.result.launch);
  const bool is_narrow = threads < divergent * warp_size * load.warps / load.blocks;
  return Cause{
      {.id = FindingId::divergence,
       .basis = Basis::measured,
       .message = fmt::format("This line runs on {} of a warp's 32 lanes, and the average "
                              "instruction on {}. The other lanes wait.",
                              brief(worst[Count::active_lanes]), brief(load[Count::active_lanes])),
       .next_step =
           is_narrow ? fmt::format("A block of {} threads leaves them empty: use a multiple of 32.",
                                   threads)
                     : "Give the threads of a warp the same path: branch by warp, or "
                       "gather the threads that have work into the same warps.",
       .evidence = {{"active_lanes", load[Count::active_lanes]}}},
      worst.line,
      issuing * (1 - use),
      // Lanes that stay together also share the overhead of their loops and branches.
      std::min(load.time(), 3 * issuing) * (1 - use / 1.25)};
}

std::optional<Cause> promoted_floats(const Load& load) {
  if (!is_promoted(load.inspection)) return std::nullopt;
  const Hotspot worst = hotspot_of(load.inspection, [](const Counts& counts) {
    return count_of(counts, Count::fp64_flops) + count_of(counts, Count::fp64_conversions);
  });
  const Seconds busy = load.busy(Part::fp64);
  return Cause{
      {.id = FindingId::fp64_promotion,
       .basis = Basis::measured,
       .message = fmt::format("The data is float, yet it does {} of FP64 arithmetic and converts "
                              "{} times, which fills {} of the time.",
                              to_text(Flops{load[Count::fp64_flops]}),
                              with_commas(load[Count::fp64_conversions]),
                              percent(std::min(1.0, busy / load.time()))),
       .next_step = promotion_cure,
       .evidence = {{"fp64_flops", load[Count::fp64_flops]},
                    {"fp64_conversions", load[Count::fp64_conversions]}}},
      worst.line,
      busy / 2,
      2 * busy};
}

std::optional<Cause> serial_arithmetic(const Load& load) {
  const Seconds chain = std::min(load.chain_time(), load.time());
  const Seconds issuing = issue_floor(load);
  if (chain < (load.time() - load.launch()) / 2 || chain <= issuing) return std::nullopt;
  const double warps_at_once = std::min<double>(
      load.warps, load.occupancy.warps_per_sm * std::min(load.blocks, load.processors));
  return Cause{
      {.id = FindingId::dependency_chain,
       .message = fmt::format("Each step waits for the result of the one before, and a scheduler "
                              "has only {} warp{} to "
                              "turn to. Those waits alone take {} of the time.",
                              brief(warps_at_once / load.busy_schedulers()),
                              warps_at_once > load.busy_schedulers() ? "s" : "",
                              percent(chain / load.time())),
       .next_step = "Give each thread four independent chains, such as separate partial sums, or "
                    "run more warps on each SM.",
       .evidence = {{"chain_seconds", chain.value}}},
      most_of(load, Count::chain_cycles).line,
      chain - issuing,
      load.time() - load.launch() - issuing};
}

std::optional<Cause> oversized_code(const Load& load) {
  // Since Volta an SM's caches hold 32 KiB of instructions close by, and 128 KiB further off. Below
  // that, only plain arithmetic has no likelier reason to stall.
  const Bytes code{load[Count::code_run]};
  const double plain = load[Count::fp32_flops] / (2 * warp_size) / load[Count::warp_instructions];
  // In a single wave, nothing overlaps the first loads and the last stores.
  const Seconds ends =
      load.occupancy.waves <= 1 ? load.inspection.yardstick.value_or(load.launch()) : load.launch();
  const Seconds running = ends + std::max(load.chain_time(), issue_floor(load));
  if (code < (plain > 0.9 ? 64 : 128) * kibibyte || load.busiest() != Part::issue ||
      running >= load.time()) {
    return std::nullopt;
  }
  return Cause{
      {.id = FindingId::instruction_cache,
       .message = fmt::format("Each warp runs through {} of code, more than the nearest "
                              "instruction cache holds, and nothing else explains its waits.",
                              to_text(code)),
       .next_step = "Unroll less: with #pragma unroll 64 the loop's own cost is already small.",
       .evidence = {{"code", code.value}}},
      most_of(load, Count::warp_instructions).line,
      2 * (load.time() - running),
      load.time() - running};
}

}  // namespace headroom::diagnosis
