#include <fmt/core.h>

#include <utility>

#include "diagnose/kernel/causes.hpp"
#include "model/format.hpp"

namespace headroom::diagnosis {
namespace {

const SourceLine* line_with_most(const Inspection& inspection, Count name) {
  return hotspot_of(inspection, [&](const Counts& counts) { return count_of(counts, name); }).line;
}

Finding promotion_finding(const Row& row) {
  const auto& peaks = row.device.peaks.math;
  const bool has_both = peaks.contains(MathUnit::fp32) && peaks.contains(MathUnit::fp64);
  const double instructions = count_of(row.result.inspection->counts, Count::fp64_instructions);
  return {.id = FindingId::fp64_promotion,
          .message = fmt::format(
              "The data is float, yet the code has {} FP64 instructions.{}", instructions,
              has_both ? fmt::format(
                             " On this GPU FP32 is {} times as fast.",
                             brief(peaks.at(MathUnit::fp32).rate / peaks.at(MathUnit::fp64).rate))
                       : ""),
          .next_step = promotion_cure,
          .evidence = {{"fp64_instructions", instructions}}};
}

std::optional<Finding> launch_suspicion(const Row& row) {
  const auto& launch = row.result.launch;
  const auto occupancy = launch ? occupancy_of(row.device.spec, *launch) : std::nullopt;
  if (!occupancy) return std::nullopt;
  const int processors = *row.device.spec.processors;
  if (blocks_of(*launch) < near_limit * processors) return small_grid_finding(*launch, processors);
  if (Finding ragged = last_wave_finding(*launch, processors, 1);
      blocks_of(*launch) > processors && ragged.max_speedup > 1 / near_limit) {
    return ragged;
  }
  // Kernels that use the tensor cores are built to run on few warps.
  if ((occupancy->share > 0.25 && occupancy->scarce != Scarce::blocks) ||
      row.result.inspection->compiled.tensor_unit) {
    return std::nullopt;
  }
  Finding finding = occupancy_finding(*launch, *occupancy);
  finding.message += " That matters if the kernel mostly waits, which a timed run would show.";
  return finding;
}

}  // namespace

std::vector<Cause> static_causes(const Row& row) {
  const Inspection& inspection = *row.result.inspection;
  const Compiled& compiled = inspection.compiled;
  std::vector<Cause> causes;
  const SourceLine* array = line_with_most(inspection, Count::local_instructions);
  if (compiled.spill_stores.value > 0 || (compiled.local_memory.value > 0 && array != nullptr)) {
    causes.push_back({local_memory_finding(compiled), array});
  }
  if (const SourceLine* line = line_with_most(inspection, Count::promotion_instructions);
      line != nullptr && !compiled.takes_doubles) {
    causes.push_back({promotion_finding(row), line});
  }
  if (auto finding = launch_suspicion(row)) causes.push_back({std::move(*finding)});
  return causes;
}

}  // namespace headroom::diagnosis
