#include <fmt/core.h>

#include <algorithm>

#include "diagnose/kernel/causes.hpp"
#include "model/format.hpp"

namespace headroom::diagnosis {
namespace {

using enum Count;

constexpr Bytes sector_size{32};
/// A request that begins off a boundary takes one unit more than it needs, and costs little.
constexpr double wasteful = 1.5;

struct Pattern {
  Count requests;
  Count taken;
  Count needed;
  const char* name;

  /// The sectors or passes beyond those needed, where they are far beyond.
  double excess(const Counts& counts, double least) const {
    const double each = count_of(counts, taken);
    const double need = count_of(counts, needed);
    return each >= wasteful * need && each - need >= least
               ? count_of(counts, requests) * (each - need)
               : 0;
  }
};

constexpr Pattern global_loads{load_requests, sectors_per_load, needed_sectors_per_load, "load"};
constexpr Pattern global_stores{store_requests, sectors_per_store, needed_sectors_per_store,
                                "store"};
constexpr Pattern shared_loads{shared_load_requests, passes_per_shared_load,
                               needed_passes_per_shared_load, "load"};
constexpr Pattern shared_stores{shared_store_requests, passes_per_shared_store,
                                needed_passes_per_shared_store, "store"};

Hotspot excess_of(const Load& load, const Pattern& pattern, double least) {
  return hotspot_of(load.inspection,
                    [&](const Counts& counts) { return pattern.excess(counts, least); });
}

/// Stray sectors were seen to cost four times their bytes: DRAM fetches them in pairs, from rows
/// and pages that are not open, and a partly written one is read first.
Seconds slowest_sectors(const Load& load, double sectors, Bytes footprint) {
  const Bytes bytes = 6 * sectors * sector_size;
  const bool is_cached = cache_holding(load.row.device, 2 * footprint).has_value();
  return (is_cached ? load.through_l2(bytes) : load.through_dram(bytes)) / load.balance;
}

/// Misses cannot be counted, so they are blamed where nothing that can be explains the time.
Seconds unless_explained(const Load& load, Seconds most) {
  return load.is_waiting() ? std::min(most, load.time()) / 4 : Seconds{};
}

}  // namespace

std::optional<Cause> scattered_accesses(const Load& load) {
  const Hotspot loads = excess_of(load, global_loads, 2);
  const Hotspot stores = excess_of(load, global_stores, 2);
  if (loads.total + stores.total == 0) return std::nullopt;
  const Bytes touched = (load[distinct_load_sectors] + load[distinct_store_sectors]) * sector_size;
  const Bytes unused = touched - Bytes{load[distinct_load_bytes] + load[distinct_store_bytes]};
  // L1 serves one line in a cycle, and a line has four sectors.
  const bool spans_lines = loads.line != nullptr && loads[sectors_per_load] > 24;
  const Seconds loading = load.sm_cycles(spans_lines ? loads.total : loads.total / 4);
  const Seconds storing = load.through_l2(stores.total * sector_size);

  const Pattern& pattern = loading > storing ? global_loads : global_stores;
  const Hotspot& worst = loading > storing ? loads : stores;
  const Seconds most = slowest_sectors(load, loads.total + stores.total, touched);
  const bool wastes_dram = unused > touched / 4;
  return Cause{
      {.id = FindingId::uncoalesced,
       .basis = Basis::measured,
       .message = fmt::format(
           "A warp's {} touches {} sectors of 32 bytes where {} would do.{}", pattern.name,
           brief(worst[pattern.taken]), brief(worst[pattern.needed]),
           wastes_dram
               ? fmt::format(" {} of what DRAM moves is never used.", percent(unused / touched))
               : ""),
       .next_step = wastes_dram ? "Let neighbouring threads touch neighbouring addresses: store "
                                  "each field in an array of its own, or sort the indices."
                                : "Let neighbouring threads touch neighbouring addresses: map the "
                                  "threads the other way, or stage a tile in shared memory. If the "
                                  "index is itself loaded, only reordering the data helps.",
       .evidence = {{"sectors", worst[pattern.taken]}, {"needed_sectors", worst[pattern.needed]}}},
      worst.line,
      std::max({loading + storing, load.through_dram(unused), unless_explained(load, most)}),
      most};
}

std::optional<Cause> conflicting_banks(const Load& load) {
  const Hotspot loads = excess_of(load, shared_loads, 0);
  const Hotspot stores = excess_of(load, shared_stores, 0);
  if (loads.total + stores.total == 0) return std::nullopt;
  const Pattern& pattern = loads.total > stores.total ? shared_loads : shared_stores;
  const Hotspot& worst = loads.total > stores.total ? loads : stores;
  const Seconds lost = load.sm_cycles(loads.total + stores.total);
  return Cause{
      {.id = FindingId::bank_conflicts,
       .basis = Basis::measured,
       .message =
           fmt::format("A warp's shared {} takes {} passes where {} would do, as its lanes "
                       "meet in the same banks. The extra passes fill {} of the time.",
                       pattern.name, brief(worst[pattern.taken]), brief(worst[pattern.needed]),
                       percent(std::min(1.0, lost / load.time()))),
       .next_step = "Let neighbouring lanes use neighbouring words: pad each row of the array by "
                    "one element, or swizzle the index.",
       .evidence = {{"passes", worst[pattern.taken]}, {"needed_passes", worst[pattern.needed]}}},
      worst.line,
      lost,
      1.25 * lost};
}

Finding local_memory_finding(const Compiled& compiled) {
  const bool spills = compiled.spill_stores.value > 0;
  return {.id = FindingId::local_memory,
          .message =
              spills
                  ? fmt::format("With {} registers, each thread spills to {} bytes of local "
                                "memory, which lies off the chip.",
                                compiled.registers, compiled.local_memory.value)
                  : fmt::format("Each thread keeps {} bytes in local memory, which lies off the "
                                "chip: registers cannot hold an array that is indexed at run time.",
                                compiled.local_memory.value),
          .next_step = spills ? "Keep fewer values alive, across calls too, or allow more "
                                "registers if __launch_bounds__ or -maxrregcount caps them."
                              : "Index the array by constants, by unrolling its loops, or move it "
                                "to shared memory.",
          .evidence = {{"local_memory", compiled.local_memory.value},
                       {"spill_stores", compiled.spill_stores.value}}};
}

std::optional<Cause> local_traffic(const Load& load) {
  const Compiled& compiled = load.inspection.compiled;
  const Hotspot arrays = hotspot_of(load.inspection, [](const Counts& counts) {
    return total_of(counts, local_requests, sectors_per_local_access);
  });
  // Spills are not in the PTX, so they are taken to run as often as the average instruction.
  constexpr double instruction_bytes = 16;
  const double spilled = (compiled.spill_stores + compiled.spill_loads).value * warp_size /
                         sector_size.value * load[warp_instructions] * instruction_bytes /
                         std::max(compiled.code.value, instruction_bytes);
  const double sectors = arrays.total + spilled;
  if (sectors == 0) return std::nullopt;

  Cause cause{local_memory_finding(compiled), arrays.line, load.sm_cycles(sectors / 4),
              slowest_sectors(load, sectors, 1024 * gibibyte)};
  // What does not fit in L1 goes on to L2.
  constexpr Bytes usual_l1 = 128 * kibibyte;
  if (compiled.local_memory * load.occupancy.warps_per_sm * warp_size > usual_l1) {
    cause.least = load.through_l2(sectors * sector_size);
  }
  cause.least = std::max(cause.least, unless_explained(load, cause.most / 3));
  if (spilled > arrays.total) {
    cause.line = hotspot_of(load.inspection, [](const Counts& counts) {
                   return count_of(counts, warp_instructions);
                 }).line;
  } else {
    cause.finding.basis = Basis::measured;
  }
  cause.finding.message += fmt::format(" That is {}{} of traffic.", spilled > 0 ? "about " : "",
                                       to_text(sectors * sector_size));
  return cause;
}

std::optional<Cause> queued_atomics(const Load& load) {
  const Hotspot worst = hotspot_of(load.inspection, [](const Counts& counts) {
    return total_of(counts, atomic_requests, atomic_collisions);
  });
  if (worst.line == nullptr) return std::nullopt;
  const Seconds queue = load.busy(Part::atomics);
  return Cause{
      {.id = FindingId::atomic_contention,
       .basis = Basis::measured,
       .message = fmt::format(
           "{} atomics queue for one cache line, which does them one at a time.{}",
           with_commas(load[hottest_atomics]),
           worst[atomic_collisions] < 2 ? ""
                                        : fmt::format(" {} lanes of a warp hit the same address.",
                                                      brief(worst[atomic_collisions]))),
       .next_step = "Add up within each block first, by shuffles or in shared memory, and let it "
                    "make one atomic for each address.",
       .evidence = {{"hottest_atomics", load[hottest_atomics]},
                    {"collisions", worst[atomic_collisions]}}},
      worst.line,
      queue / 2,
      3 * queue};
}

std::optional<Cause> queued_shared_atomics(const Load& load) {
  const Hotspot worst = hotspot_of(load.inspection, [](const Counts& counts) {
    const double turns = std::min(count_of(counts, shared_atomic_collisions),
                                  count_of(counts, passes_per_shared_atomic));
    return turns < 2 ? 0 : count_of(counts, shared_atomic_requests) * (turns - 1);
  });
  if (worst.line == nullptr) return std::nullopt;
  // An integer takes two cycles for each turn. A real number goes round a compare-and-swap loop,
  // where it meets the other warps too.
  return Cause{
      {.id = FindingId::atomic_contention,
       .basis = Basis::measured,
       .message =
           fmt::format("{} lanes of a warp update the same word of shared memory, one at a time.",
                       brief(worst[shared_atomic_collisions])),
       .next_step =
           "Add up within each warp first, by shuffles, or give the lanes copies of their own.",
       .evidence = {{"collisions", worst[shared_atomic_collisions]}}},
      worst.line,
      load.sm_cycles(4 * worst.total),
      load.sm_cycles(64 * worst.total)};
}

}  // namespace headroom::diagnosis
