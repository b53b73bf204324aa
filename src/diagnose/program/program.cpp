#include "diagnose/program/program.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "diagnose/limit.hpp"
#include "diagnose/program/remedies.hpp"
#include "model/format.hpp"
#include "model/work.hpp"

namespace headroom::diagnosis {
namespace {

// Less is not worth a change to someone's program.
constexpr double least_share = 0.02;
constexpr Seconds least_saving{100e-6};
constexpr double most_share = 0.999;
constexpr std::size_t most_trials = 3;

bool is_gemm(const Result& result) {
  return result.traced->gemm && result.problem.shape.size() == 3 && result.flops && result.bytes;
}

std::optional<Limit> link_limit(const TracedRow& transfer) {
  const auto& ceilings = transfer.row.device.ceilings.bandwidth;
  const auto link =
      ceilings.find(transfer.traced.activity == Activity::upload ? DataPath::upload_pinned
                                                                 : DataPath::download_pinned);
  if (link == ceilings.end() || !transfer.result().bytes) return std::nullopt;
  return Limit{*transfer.result().bytes / link->second, Bound::memory, RoofSource::ceiling};
}

std::vector<TracedRow> traced_rows(const Run& run) {
  std::vector<TracedRow> rows;
  for (std::size_t i = 0; i < run.results.size(); ++i) {
    const Result& result = run.results[i];
    if (!result.traced || result.traced->calls == 0) continue;
    const DeviceRecord& device = run.devices.at(result.device);
    TracedRow& traced = rows.emplace_back(TracedRow{i, *result.traced, Row{result, device}});
    if (result.launch) traced.occupancy = occupancy_of(device.spec, *result.launch);
    if (traced.crosses_link()) traced.row.limit = link_limit(traced);
    if (!is_gemm(result)) continue;
    traced.row.work = work_in(result);
    traced.row.unit = math_unit_of(result.problem, device.peaks);
    traced.row.limit = limit_of(traced.row);
  }
  return rows;
}

/// One remedy for each fault of each kernel or GEMM, whatever its launch shapes and its GPUs.
std::vector<Remedy> remedies_by_kernel(std::span<const TracedRow> rows) {
  struct Shared {
    Remedy largest{};
    Seconds saving{};
    std::vector<std::size_t> rows{};
  };
  std::map<std::tuple<FindingId, std::string>, Shared> groups;
  for (const TracedRow& row : rows) {
    for (const auto find :
         {align_gemm, add_threads, fill_last_wave, raise_occupancy, avoid_local_memory}) {
      std::optional<Remedy> remedy = find(row);
      if (!remedy) continue;
      Shared& group =
          groups[{remedy->finding.id, row.traced.gemm ? row.name() : row.result().kernel}];
      group.saving += remedy->saving;
      group.rows.push_back(row.index);
      if (remedy->saving > group.largest.saving) group.largest = std::move(*remedy);
    }
  }
  std::vector<Remedy> remedies;
  for (auto& [key, group] : groups) {
    Finding& finding = group.largest.finding;
    if (group.rows.size() > 1) {
      finding.message += fmt::format(" {} of its rows have this fault.", group.rows.size());
    }
    finding.results = std::move(group.rows);
    remedies.push_back({std::move(finding), group.saving});
  }
  return remedies;
}

std::vector<Finding> ranked_findings(std::span<const TracedRow> rows, const Trace& trace) {
  std::vector<Remedy> remedies = remedies_by_kernel(rows);
  const auto add = [&](std::optional<Remedy> remedy) {
    if (remedy) remedies.push_back(std::move(*remedy));
  };
  add(batch_launches(rows, trace));
  add(keep_gpu_fed(rows, trace));
  for (const Activity direction : {Activity::upload, Activity::download}) {
    for (const bool pageable : {true, false}) add(speed_up_transfers(rows, direction, pageable));
  }
  std::ranges::stable_sort(remedies, std::greater{}, &Remedy::saving);

  std::vector<Finding> findings;
  for (auto& [finding, saving] : remedies) {
    const double share = std::min(saving / trace.working(), most_share);
    if (!(share >= least_share) || saving < least_saving) break;
    finding.message += fmt::format(" A fix could save {}, {} of the working time.", to_text(saving),
                                   percent(share));
    finding.evidence["saving"] = saving.value;
    finding.evidence["share"] = share;
    finding.max_speedup = 1 / (1 - share);
    findings.push_back(std::move(finding));
  }
  return findings;
}

void conclude_row(const TracedRow& row, Seconds working, Result& result) {
  Traced traced = row.traced;
  traced.share = working.value > 0 ? std::optional(traced.elapsed / working) : std::nullopt;
  traced.occupancy = row.occupancy ? std::optional(row.occupancy->share) : std::nullopt;
  traced.waves = row.occupancy ? std::optional(row.occupancy->waves) : std::nullopt;
  const std::optional<Limit>& limit = row.row.limit;
  result.bound = limit ? std::optional(limit->roof) : std::nullopt;
  result.fraction_of_limit = limit ? std::optional(row.row.fraction()) : std::nullopt;
  result.traced = std::make_shared<Traced>(std::move(traced));
}

}  // namespace

std::string TracedRow::name() const {
  if (!traced.gemm)
    return traced.activity == Activity::kernel ? result().impl : "a " + result().impl;
  const std::string batch =
      traced.gemm->batch > 1 ? fmt::format(" in batches of {}", traced.gemm->batch) : "";
  return fmt::format("the {} GEMM {}{}",
                     traced.gemm->input ? name_of(*traced.gemm->input) : "cuBLAS",
                     to_text(result().problem.shape), batch);
}

void diagnose_program(Run& run) {
  const std::vector<TracedRow> rows = traced_rows(run);
  run.findings = ranked_findings(rows, *run.trace);
  for (const TracedRow& row : rows) conclude_row(row, run.trace->working(), run.results[row.index]);
}

std::vector<AlignedTrial> wanted_aligned_trials(const Run& run) {
  std::vector<AlignedTrial> trials;
  for (const TracedRow& row : traced_rows(run)) {
    const std::optional<Problem> aligned = aligned_problem(row);
    if (!aligned || aligned->batch > 1 || size_of(*aligned->dtype) == 1 ||
        is_complex(*aligned->dtype))
      continue;
    if (row.traced.elapsed < std::max(least_saving, least_share * run.trace->working())) continue;
    trials.push_back({row.index, *aligned});
    if (trials.size() == most_trials) break;
  }
  return trials;
}

}  // namespace headroom::diagnosis
