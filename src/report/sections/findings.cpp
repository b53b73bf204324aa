#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "model/text.hpp"
#include "report/labels.hpp"
#include "report/sections/kernels.hpp"
#include "report/sections/sections.hpp"

namespace headroom::report {
namespace {

/// A finding that several rows have, told at the row where it costs most.
struct SharedFinding {
  const Result* row = nullptr;
  const Finding* finding = nullptr;
  std::size_t count = 0;
};

/// These say nothing of an implementation, so rivals share them.
bool is_about_the_measurement(FindingId id) {
  return id == FindingId::noisy || id == FindingId::launch_bound ||
         id == FindingId::cache_resident || id == FindingId::unit_mismatch;
}

/// An imported file can have hundreds of rivals, and its table has their verdicts already. Of
/// a user's kernels, these are the findings that say nothing about one's own lines.
bool is_bare_verdict(const Result& row, FindingId id) {
  if (row.inspection) {
    return id == FindingId::at_limit || id == FindingId::different_output ||
           id == FindingId::too_few_threads;
  }
  return row.samples.empty() && row.counters.empty() &&
         (id == FindingId::at_limit || id == FindingId::below_limit || row.verified == false);
}

/// Larger where the finding costs more.
double stake_of(const Result& row, const Finding& finding) {
  return finding.max_speedup.value_or(1 / row.fraction_of_limit.value_or(1));
}

/// The rows' findings that the run's own do not cover, most pressing first.
std::vector<SharedFinding> shared_findings(const Run& run, Scope scope) {
  const bool brief = scope == Scope::first_of_each_row;
  std::set<std::pair<std::size_t, FindingId>> told_by_run;
  for (const Finding& finding : run.findings) {
    for (const std::size_t index : finding.results) told_by_run.emplace(index, finding.id);
  }

  std::vector<SharedFinding> shared;
  std::map<std::tuple<FindingId, Op, std::string_view, int>, std::size_t> places;
  for (std::size_t index = 0; index < run.results.size(); ++index) {
    const Result& row = run.results[index];
    for (const Finding& finding : row.findings) {
      const FindingId id = finding.id;
      if (brief && &finding != &row.findings.front()) break;
      const bool holds_if_wrong =
          id == FindingId::different_output || id == FindingId::unit_mismatch;
      if (row.verified == false && !holds_if_wrong && !row.inspection) continue;
      const bool holds_for_yardstick =
          id == FindingId::above_limit || (id == FindingId::cache_resident && !brief);
      if (role_of(row) == Role::yardstick && !holds_for_yardstick) continue;
      if (!brief && told_by_run.contains({index, id})) continue;
      const bool is_common = brief || is_about_the_measurement(id) || is_bare_verdict(row, id);
      const std::string_view own = row.inspection ? launch_line_of(row) : row.impl;
      const std::tuple key(id, row.problem.op, is_common ? "" : own,
                           is_common ? 0 : finding.line.value_or(0));
      const auto [place, is_new] = places.try_emplace(key, shared.size());
      if (is_new) shared.push_back({&row, &finding});
      SharedFinding& group = shared[place->second];
      // A cache shows best in the fastest row.
      const bool tells_better = id == FindingId::cache_resident
                                    ? row.bandwidth() > group.row->bandwidth()
                                    : stake_of(row, finding) > stake_of(*group.row, *group.finding);
      if (tells_better) group = {&row, &finding, group.count};
      ++group.count;
    }
  }
  if (run.results.size() == 1 && run.results.front().inspection) return shared;  // Ranked already.
  // A figure that cannot be right comes first, then the largest gaps.
  std::ranges::stable_sort(shared, {}, [](const SharedFinding& group) {
    const FindingId id = group.finding->id;
    // Of several kernels, each one's first finding comes before any one's second.
    const bool is_lesser = group.row->inspection && group.finding != group.row->findings.data();
    return std::tuple(
        id != FindingId::above_limit, id == FindingId::noisy, id == FindingId::at_limit, is_lesser,
        group.row->fraction_of_limit.value_or(1), group.finding - group.row->findings.data());
  });
  return shared;
}

/// "cuBLAS, gemv f32 n 4096x4096 (and 3 more)".
std::string whose(const SharedFinding& shared) {
  const auto& [row, finding, count] = shared;
  std::string subject = subject_of(*row);
  if (row->looped_in_kernel) subject += ", looped in the kernel";
  if (subject.empty()) return count > 1 ? std::to_string(count) + " rows" : "";
  return subject + (count > 1 ? " (and " + std::to_string(count - 1) + " more)" : "");
}

Tone tone_of(FindingId id) {
  using enum FindingId;
  if (id == at_limit) return Tone::good;
  const bool is_grave =
      id == above_limit || id == cliff || id == regression || id == different_output;
  return is_grave ? Tone::grave : Tone::warning;
}

/// Of a user's kernel, the caption is "flip, n=1024; tile.cu:8; up to 1.90x faster".
ShownFinding shown(const Run& run, Finding finding, const std::string& subject, bool is_of_kernel) {
  constexpr std::size_t longest_quote = 200;
  std::vector<std::string> caption{is_of_kernel && run.results.size() == 1 ? "" : subject,
                                   place_of(run, finding), is_of_kernel ? promise_of(finding) : ""};
  std::erase(caption, "");
  const auto code = source_line(run, path_of(run, finding), finding.line.value_or(0));
  const Tone tone = tone_of(finding.id);
  return {std::move(finding), tone, joined(caption, is_of_kernel ? "; " : ", "),
          cut_to(trimmed(code.value_or("")), longest_quote)};
}

}  // namespace

Sections findings_section(const Context& context, std::size_t most, Scope scope) {
  const Run& run = context.run;
  const bool is_of_kernels = has_kernels(run);
  Findings findings;
  std::string last_step;
  const auto tell = [&](Finding finding, const std::string& subject) {
    // A cliff and its causes have one cure.
    if (std::exchange(last_step, finding.next_step) == finding.next_step) finding.next_step.clear();
    if (scope == Scope::first_of_each_row) finding.ruled_out.clear();
    findings.push_back(shown(run, std::move(finding), subject, is_of_kernels));
  };
  std::size_t count = 0;
  if (scope != Scope::first_of_each_row) {
    for (const Finding& finding : run.findings) {
      if (count++ < most) tell(finding, "");
    }
  }
  if (scope != Scope::run_alone) {
    for (const SharedFinding& shared : shared_findings(run, scope)) {
      if (count++ < most) tell(context.worded(*shared.row, *shared.finding), whose(shared));
    }
  }
  if (count == 0) return {};
  const std::string rest =
      fmt::format("--json {} {} more.", context.is_full ? "has" : "and --html have", count - most);
  return titled("Findings", {std::move(findings), Paragraph{count > most ? rest : ""}});
}

const Result& most_pressing_row(const Run& run) {
  const std::vector<SharedFinding> shared = shared_findings(run, Scope::all);
  return shared.empty() ? run.results.front() : *shared.front().row;
}

}  // namespace headroom::report
