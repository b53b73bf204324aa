#include "diagnose/kernel/kernel.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "diagnose/findings/findings.hpp"
#include "diagnose/kernel/verdict.hpp"
#include "model/format.hpp"

namespace headroom::diagnosis {
namespace {

/// A fault that costs less of the time than this, or whose cure gains less, is not worth a change.
constexpr double least_cost = 0.15;
constexpr double least_gain = 1.15;

Finding placed(Cause cause, const Row& row) {
  const auto& declaration = row.result.inspection->declaration;
  const SourceLine* line = cause.line != nullptr ? cause.line
                           : declaration         ? &*declaration
                                                 : nullptr;
  if (line == nullptr) return std::move(cause.finding);
  cause.finding.line = line->line;
  if (line->source > 0 && line->source < row.sources.size())
    cause.finding.file = row.sources[line->source].path;
  return std::move(cause.finding);
}

std::vector<Cause> costly_causes(const Load& load) {
  std::vector<Cause> causes;
  for (const auto find : {scattered_accesses, conflicting_banks, local_traffic, queued_atomics,
                          queued_shared_atomics, idle_lanes, promoted_floats, serial_arithmetic,
                          oversized_code, small_grid, ragged_last_wave, few_resident_warps}) {
    auto cause = find(load);
    if (!cause || cause->least < least_cost * load.time()) continue;
    const double gain = load.gain(cause->most);
    const bool is_subtle = cause->finding.id == FindingId::instruction_cache;
    if (gain < (is_subtle ? 1 / (1 - notable_loss) : least_gain)) continue;
    cause->finding.max_speedup = gain;
    causes.push_back(std::move(*cause));
  }
  std::ranges::stable_sort(causes, std::greater{}, &Cause::least);
  return causes;
}

std::optional<Finding> unlike_the_first(const Inspection& inspection) {
  const auto& difference = inspection.difference;
  if (!difference) return std::nullopt;
  return Finding{
      .id = FindingId::different_output,
      .basis = Basis::measured,
      .message = fmt::format(
          "It computes something other than {}: {} of the {} numbers in argument "
          "{} differ, from index {}.",
          difference->reference, with_commas(difference->elements), with_commas(difference->of),
          difference->argument, with_commas(difference->first)),
      .next_step = "Its time is no rival to that one's. If both should agree, one has a bug.",
      .evidence = {{"elements", difference->elements}, {"first", difference->first}}};
}

}  // namespace

std::vector<Finding> kernel_findings(const Row& row) {
  std::vector<Finding> findings;
  const auto add = [&](std::optional<Finding> finding) {
    if (!finding || has(findings, finding->id)) return false;
    findings.push_back(std::move(*finding));
    return true;
  };
  const auto load = Load::of(row);
  if (!load) {
    for (Cause& cause : static_causes(row)) {
      if (auto& gain = cause.finding.max_speedup) gain = within_limit(row, *gain);
      add(placed(std::move(cause), row));
    }
  }
  if (!(row.result.seconds.value > 0)) return findings;

  add(unlike_the_first(*row.result.inspection));
  const bool is_launch_bound = add(launch_bound(row));
  const bool repeats = load && add(repeats_on_cache(*load));
  if (!repeats) add(above_limit(row));
  if (!row.is_cold()) add(cache_resident(row));
  if (load) {
    for (Cause& cause : costly_causes(*load)) add(placed(std::move(cause), row));
  }
  add(clock_drop(row));
  if (row.limit && !is_launch_bound && !has(findings, FindingId::above_limit) &&
      !(repeats && row.fraction() >= near_limit) && !add(at_limit(row, findings))) {
    if (!load) {
      add(below_limit(row, findings));
    } else if (auto rest = shortfall(*load, findings); rest && !repeats) {
      add(placed(std::move(*rest), row));
    }
  }
  add(noisy(row));
  if (!load || findings.empty()) return findings;
  std::ranges::max_element(findings, {}, &Finding::max_speedup)->ruled_out =
      cleared_faults(*load, findings);
  return findings;
}

}  // namespace headroom::diagnosis
