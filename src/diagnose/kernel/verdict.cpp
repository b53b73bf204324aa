#include "diagnose/kernel/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "diagnose/findings/findings.hpp"
#include "diagnose/wording.hpp"
#include "model/format.hpp"

namespace headroom::diagnosis {
namespace {

/// Going over the same bytes this many times is a pattern, and not an overlap.
constexpr double repetitive = 4;

struct Bottleneck {
  const char* name;
  std::vector<Count> work;
  const char* cure;
};

Bottleneck bottleneck_of(Part part) {
  using enum Count;
  switch (part) {
    case Part::dram:
      return {"DRAM",
              {distinct_load_bytes, distinct_store_bytes},
              "Keep more bytes in flight: load 16 bytes at a time (float4), or several values "
              "before using any."};
    case Part::l2_stores:
    case Part::atomics:
      return {"L2, with stores and atomics",
              {store_requests, atomic_requests},
              "Keep results in registers or shared memory, and write each once."};
    case Part::block_starts:
      return {"the starting of blocks", {}, "Give each block more work, so that there are fewer."};
    case Part::l1:
      return {"the path to L1 and shared memory",
              {load_requests, shared_load_requests, shared_store_requests, shared_atomic_requests,
               shuffles},
              "Load less for each operation: let a thread compute several outputs from values "
              "that it keeps in registers."};
    case Part::constants:
      return {"constant memory, which serves one address at a time",
              {constant_requests},
              "Read from shared or global memory where lanes want different values."};
    case Part::issue:
      return {"the issue of instructions",
              {warp_instructions},
              "Run fewer instructions: unroll, give each thread more work, and take index "
              "arithmetic and division out of the loop."};
    case Part::fp64:
      return {
          "the FP64 unit", {fp64_flops}, "Use fewer FP64 operations, or float where it will do."};
    case Part::special:
      return {"the unit for roots, reciprocals and exponentials",
              {special_ops},
              "Compute fewer of those, and multiply by a reciprocal that is computed once."};
    default:
      return {"the tensor cores", {tensor_flops}, "Overlap the loads with the products."};
  }
}

}  // namespace

std::optional<Finding> repeats_on_cache(const Load& load) {
  const double loads = load[Count::load_bytes] / load[Count::distinct_load_bytes];
  const double stores = load[Count::store_bytes] / load[Count::distinct_store_bytes];
  const double repeats = std::min(loads, stores);
  // A kernel that computes between its stores is accumulating in memory, not timing itself.
  const bool computes = load.row.work.flops.value > load[Count::store_bytes] / 8;
  if (!(loads >= repetitive && stores >= repetitive) || computes) return std::nullopt;
  const Bytes asked{load[Count::load_bytes] + load[Count::store_bytes]};
  const Bytes distinct{load[Count::distinct_load_bytes] + load[Count::distinct_store_bytes]};
  return Finding{
      .id = FindingId::cache_resident,
      .basis = Basis::measured,
      .message = fmt::format("It reads and writes the same {} about {} times, so a rate of {} "
                             "measures the caches, and not DRAM.",
                             to_text(distinct), brief(repeats), to_text(asked / load.time())),
      .next_step =
          "To time one pass, take the repeating loop out of the kernel. If the passes are "
          "real work, keep the values in registers between them.",
      .evidence = {{"working_set", distinct.value}, {"repeats", repeats}}};
}

std::optional<Cause> shortfall(const Load& load, std::span<const Finding> others) {
  const Row& row = load.row;
  double remainder = 1 / row.fraction();
  for (const Finding& other : others) {
    if (other.id != FindingId::clock_drop) remainder /= other.max_speedup.value_or(1);
  }
  const bool has_cause = remainder < 1 / row.fraction();
  constexpr double small_remainder = 2;
  if (row.fraction() >= near_limit || has(others, FindingId::different_output) ||
      (has_cause && remainder < small_remainder))
    return std::nullopt;

  const Bottleneck busiest = bottleneck_of(load.busiest());
  const std::string share = percent(std::min(1.0, load.share(load.busiest())));
  Finding finding{.id = FindingId::below_limit,
                  .basis = Basis::inferred,
                  .message = fmt::format("{} is {} of {}. ", rate_text(row),
                                         percent(row.fraction()), limit_text(row)),
                  .next_step = busiest.cure,
                  .evidence = {{"limit_seconds", row.limit->time.value},
                               {"busiest_share", load.share(load.busiest())}}};
  if (has_cause) {
    finding.message += "The other findings leave " + times(remainder) + " of that gap.";
    finding.next_step = "Mend those first, and run it again.";
    return Cause{finding};
  }
  finding.max_speedup = remainder;
  if (!load.inspection.uncounted.empty()) {
    finding.message += "Some instructions were not counted, so the limit may be far too strict.";
    finding.next_step = "Give the work with --flops and --bytes.";
    return Cause{finding};
  }
  if (const double rewrites = load[Count::store_bytes] / load[Count::distinct_store_bytes];
      rewrites >= repetitive && load.share(Part::l2_stores) > notable_loss) {
    finding.message += fmt::format("It stores to each output {} times.", brief(rewrites));
    finding.next_step =
        "Accumulate in a local variable, and store it once after the loop. The compiler cannot, as "
        "long as the pointers might overlap.";
    return Cause{finding, hotspot_of(load.inspection, [](const Counts& counts) {
                            return count_of(counts, Count::store_requests);
                          }).line};
  }
  if (const double launch = load.launch() / load.time();
      launch > notable_loss && row.bound_by(Bound::compute)) {
    finding.message += fmt::format("An empty launch is {} of the time. ", percent(launch));
  }
  if (load.is_waiting()) {
    finding.message += fmt::format(
        "The counts do not say why: the busiest part is {}, at about {}. It probably waits for "
        "loads, L2 or barriers.",
        busiest.name, share);
    finding.next_step =
        "Start several loads before using any. The stall reasons of ncu --set full "
        "would settle the cause.";
  } else {
    finding.message += fmt::format("The busiest part is {}, at about {}.", busiest.name, share);
  }
  return Cause{finding, hotspot_of(load.inspection, [&](const Counts& counts) {
                          double amount = 0;
                          for (const Count name : busiest.work) amount += count_of(counts, name);
                          return amount;
                        }).line};
}

std::vector<std::string> cleared_faults(const Load& load, std::span<const Finding> found) {
  using enum Count;
  std::vector<std::string> cleared;
  const auto clear = [&](FindingId id, bool applies, const std::string& evidence) {
    if (applies && !has(found, id)) cleared.push_back(fmt::format("{}: {}", name_of(id), evidence));
  };
  const auto over_need = [&](std::array<Count, 3> loads, std::array<Count, 3> stores) {
    const auto sum = [&](std::size_t i) {
      return load[loads[0]] * load[loads[i]] + load[stores[0]] * load[stores[i]];
    };
    return sum(1) / sum(2);
  };
  const auto waste_text = [](double ratio, const char* unit) {
    constexpr double slight = 1.3;
    return ratio < 1.005 ? fmt::format("no extra {}", unit)
                         : fmt::format("{} the {}{}", times(ratio), unit,
                                       ratio < slight ? "" : ", which explains little of the time");
  };
  clear(FindingId::uncoalesced, load[load_requests] + load[store_requests] > 0,
        waste_text(over_need({load_requests, sectors_per_load, needed_sectors_per_load},
                             {store_requests, sectors_per_store, needed_sectors_per_store}),
                   "sectors"));
  clear(FindingId::bank_conflicts, load[shared_load_requests] + load[shared_store_requests] > 0,
        waste_text(
            over_need(
                {shared_load_requests, passes_per_shared_load, needed_passes_per_shared_load},
                {shared_store_requests, passes_per_shared_store, needed_passes_per_shared_store}),
            "passes"));
  clear(FindingId::divergence, true, brief(load[active_lanes]) + " lanes");
  clear(FindingId::fp64_promotion, is_promoted(load.inspection),
        percent(load.share(Part::fp64)) + " of the time, behind other work");
  return cleared;
}

}  // namespace headroom::diagnosis
