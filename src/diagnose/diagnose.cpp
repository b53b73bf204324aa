#include "diagnose/diagnose.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <utility>

#include "diagnose/counters.hpp"
#include "diagnose/findings/findings.hpp"
#include "diagnose/gap.hpp"
#include "diagnose/kernel/kernel.hpp"
#include "diagnose/program/program.hpp"
#include "diagnose/row.hpp"
#include "diagnose/sweep/cliff.hpp"

namespace headroom {
namespace {

using namespace diagnosis;

constexpr std::array own_findings{FindingId::at_limit,
                                  FindingId::above_limit,
                                  FindingId::below_limit,
                                  FindingId::cache_resident,
                                  FindingId::cold_start,
                                  FindingId::unit_mismatch,
                                  FindingId::noisy,
                                  FindingId::launch_bound,
                                  FindingId::too_few_threads,
                                  FindingId::dependency_chain,
                                  FindingId::wave_quantization,
                                  FindingId::tile_quantization,
                                  FindingId::cliff,
                                  FindingId::unaligned,
                                  FindingId::kernel_switch,
                                  FindingId::lost_reuse,
                                  FindingId::clock_drop,
                                  FindingId::slow_transfer,
                                  FindingId::low_occupancy,
                                  FindingId::uncoalesced,
                                  FindingId::bank_conflicts,
                                  FindingId::divergence,
                                  FindingId::fp64_promotion,
                                  FindingId::local_memory,
                                  FindingId::atomic_contention,
                                  FindingId::instruction_cache};

bool is_own(const Finding& finding) { return std::ranges::count(own_findings, finding.id) > 0; }

/// `above-limit`, then `launch-bound`, then the largest. Ties keep the order they were found in.
void put_in_order(std::vector<Finding>& findings) {
  if (findings.size() < 2) return;
  std::ranges::stable_sort(findings, std::greater{}, [](const Finding& finding) {
    return std::tuple(finding.id == FindingId::above_limit, finding.id == FindingId::launch_bound,
                      finding.max_speedup.value_or(1));
  });
}

void add_findings(const Row& row, std::vector<Finding>& findings) {
  const auto add = [&](std::optional<Finding> finding) {
    if (!finding || has(findings, finding->id)) return false;
    findings.push_back(std::move(*finding));
    return true;
  };
  add(different_output(row));
  if (add(above_limit(row))) {
    add(launch_bound(row));
  } else if (!add(cold_start(row))) {  // A time that is not the kernel's has no causes to find.
    for (const auto find :
         {launch_bound, cache_resident, too_few_threads, dependency_chain, unaligned, kernel_switch,
          wave_quantization, tile_quantization, clock_drop}) {
      add(find(row));
    }
    if (row.limit && !add(at_limit(row, findings))) add(below_limit(row, findings));
  }
  add(unit_mismatch(row));
  add(noisy(row));
}

Bound bound_of(const Row& row, const std::vector<Finding>& findings) {
  const auto waits =
      std::array{FindingId::launch_bound, FindingId::too_few_threads, FindingId::dependency_chain};
  const bool is_waiting = !findings.empty() && std::ranges::count(waits, findings.front().id) > 0;
  return is_waiting ? Bound::latency : row.limit->roof;
}

void conclude(const Row& row, Result& result) {
  std::erase_if(result.findings, is_own);
  result.bound.reset();
  result.fraction_of_limit.reset();
  result.gap.clear();
  add_counter_findings(row, result.findings);
  const bool is_judged = judge_by_counters(row, result);
  if (result.inspection) {
    result.findings = kernel_findings(row);
  } else if (!is_judged && result.seconds.value > 0) {
    add_findings(row, result.findings);
  } else if (auto failure = different_output(row); failure && !has(result.findings, failure->id)) {
    result.findings.push_back(std::move(*failure));
  }
  put_in_order(result.findings);
  if (is_judged || !row.limit) return;
  result.bound = bound_of(row, result.findings);
  result.fraction_of_limit = row.fraction();
  result.gap = gap_of(row);
}

/// Text is most of a finding's size, and a long run repeats it endlessly. Past a count, only a
/// finding that is larger than all before it of its kind keeps its text.
class TextBudget {
 public:
  bool is_spent() const { return count_ >= findings_with_text; }

  bool is_record(const Finding& finding) const {
    const auto largest = largest_.find(finding.id);
    return largest == largest_.end() ||
           finding.max_speedup.value_or(1) > largest->second * record_margin;
  }

  void apply(Result& result) {
    for (Finding& finding : result.findings) {
      const bool is_largest = is_record(finding);
      if (is_largest) largest_[finding.id] = finding.max_speedup.value_or(1);
      if (++count_ <= findings_with_text || is_largest || !is_own(finding)) continue;
      // Assigning would keep the strings' storage.
      Finding bare{.id = finding.id, .basis = finding.basis, .max_speedup = finding.max_speedup};
      std::swap(finding, bare);
    }
    result.findings.shrink_to_fit();
  }

 private:
  static constexpr std::size_t findings_with_text = 20000;
  static constexpr double record_margin = 1.01;

  std::map<FindingId, double> largest_;
  std::size_t count_ = 0;
};

/// The rules divide work by time, so a bare rate is judged as the work of one second.
void lend_a_second(Result& row) {
  row.seconds = Seconds{1};
  if (row.bare_flop_rate) row.flops = *row.bare_flop_rate * row.seconds;
  if (row.bare_bandwidth) row.bytes = *row.bare_bandwidth * row.seconds;
}

void take_back_the_second(Result& row) {
  row.seconds = Seconds{};
  row.flops.reset();
  row.bytes.reset();
}

}  // namespace

void diagnose(Run& run) {
  if (run.trace) return diagnose_program(run);
  auto sweeps = find_sweeps(run);
  const auto of_kernels =
      std::ranges::stable_partition(sweeps, &std::string::empty, &Sweep::variable);
  const std::span of_shapes(sweeps.begin(), of_kernels.begin());
  auto bare_rates = run.results | std::views::filter(&Result::is_rate_only);
  std::ranges::for_each(bare_rates, lend_a_second);
  auto rows = rows_of(run, of_shapes);
  TextBudget budget;
  const auto is_record = [&](const Finding& finding) { return budget.is_record(finding); };
  for (std::size_t i = 0; i < rows.size(); ++i) {
    Result& result = run.results[i];
    rows[i].is_terse = budget.is_spent() && !result.inspection;
    conclude(rows[i], result);
    if (std::exchange(rows[i].is_terse, false) && std::ranges::any_of(result.findings, is_record)) {
      conclude(rows[i], result);
    }
    budget.apply(result);
  }

  std::erase_if(run.findings, is_own);
  std::ranges::move(sweep_findings(rows, of_shapes), std::back_inserter(run.findings));
  for (const Sweep& sweep : of_kernels) {
    std::ranges::move(kernel_cliffs(rows, sweep), std::back_inserter(run.findings));
  }
  std::ranges::for_each(bare_rates, take_back_the_second);
}

}  // namespace headroom
