#include "diagnose/rule.hpp"

namespace headroom::diagnosis {
namespace {

std::optional<Found> instruction_cache(const Evidence& row) {
  if (!row.load) return std::nullopt;
  const Load& load = *row.load;
  // Since Volta an SM's caches hold 32 KiB of instructions close by, and 128 KiB further off. Below
  // that, only plain arithmetic has no likelier reason to stall.
  const Bytes code{load[Count::code_run]};
  const double plain = load[Count::fp32_flops] / (2 * warp_size) / load[Count::warp_instructions];
  if (code < (plain > 0.9 ? 64 : 128) * kibibyte || load.busiest() != Part::issue)
    return std::nullopt;
  // In a single wave, nothing overlaps the first loads and the last stores.
  const Seconds ends = load.grid.occupancy.waves <= 1
                           ? load.inspection.yardstick.value_or(load.launch())
                           : load.launch();
  const double stalled = 1 - (ends + std::max(load.chain_time(), load.issue_floor())) / row.time;
  return if_costly(
      row, {stalled, stalled}, notable_loss,
      {.line = hotspot_of(load.inspection, Count::warp_instructions).line, .words = [code] {
         return Words{fmt::format("Each warp runs through {} of code, more than the nearest "
                                  "instruction cache holds, and nothing else explains its waits.",
                                  to_text(code)),
                      "Unroll less: with #pragma unroll 64 the loop's own cost is already small.",
                      {{"code", code.value}}};
       }});
}

}  // namespace

template <>
Rule rule<FindingId::instruction_cache>() {
  return {.kind = Kind::cause, .in_row = instruction_cache};
}

}  // namespace headroom::diagnosis
