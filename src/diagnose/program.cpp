#include "diagnose/program.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <tuple>

#include "diagnose/limit.hpp"
#include "diagnose/wording.hpp"
#include "model/format.hpp"

namespace headroom::diagnosis {
namespace {

constexpr double least_share = 0.02;
constexpr Seconds least_saving{100e-6};
constexpr double most_share = 0.999;

/// The host time that tracing adds to a launch outside a graph, and to a GEMM with its log.
constexpr Seconds tracing_a_launch{1.5e-6};
constexpr Seconds tracing_a_gemm{10e-6};
/// The work of so few dropped records, as a share of the calls, fills little of the idle time.
constexpr double harmless_dropped = 0.01;

/// One fault of one kernel or GEMM, whatever its launch shapes and its GPUs.
struct Fault {
  const Evidence* worst = nullptr;
  Found found{};
  Seconds worst_stake{};
  Seconds stake{};
  std::vector<std::size_t> rows{};
};

Remedy remedy_for(FindingId id, Fault fault) {
  const Evidence& row = *fault.worst;
  const bool is_ranked = fault.found.cost > 0;
  Finding finding = finding_of(id, row, fault.found);
  finding.message = fmt::format("In {}, {}", traced_name(row), uncapitalized(finding.message));
  if (fault.rows.size() > 1) {
    finding.message += fmt::format(" {} of its rows have this fault.", fault.rows.size());
  }
  if (!is_ranked && !row.traced()->gemm) {
    finding.next_step += " `headroom kernel` on its source measures the effect.";
  }
  finding.results = std::move(fault.rows);
  return {std::move(finding), fault.stake, is_ranked};
}

void add_causes(FindingId id, const Program& program, std::vector<Remedy>& remedies) {
  std::map<std::pair<std::string, bool>, Fault> faults;
  for (const Evidence* row : program.rows) {
    std::optional<Found> found = rule_of(id).in_row(*row);
    if (!found) continue;
    const bool is_ranked = found->cost > 0;
    // Other streams may have used what it left idle.
    const Seconds stake = row->traced()->alone * (is_ranked ? 1 - 1 / *found->max_speedup : 1);
    Fault& fault =
        faults[{row->traced()->gemm ? traced_name(*row) : row->result.kernel, is_ranked}];
    fault.stake += stake;
    fault.rows.push_back(row->index);
    if (fault.worst != nullptr && stake <= fault.worst_stake) continue;
    fault.worst = row;
    fault.found = std::move(*found);
    fault.worst_stake = stake;
  }
  for (auto& [key, fault] : faults) {
    if (is_worth_saving(fault.stake, program.trace)) {
      remedies.push_back(remedy_for(id, std::move(fault)));
    }
  }
}

Finding with_rank(Remedy remedy, const Trace& trace) {
  Finding& finding = remedy.finding;
  const double share = std::min(remedy.stake / trace.working(), most_share);
  if (!remedy.is_ranked) {
    finding.message += fmt::format(
        " This concerns {} of the working time. The trace does not show what a fix would save, so "
        "it is not ranked.",
        percent(share));
    finding.max_speedup.reset();
    return std::move(finding);
  }
  finding.message += fmt::format(" A fix could save {}, {} of the working time.",
                                 to_text(remedy.stake), percent(share));
  finding.evidence["saving"] = remedy.stake.value;
  finding.evidence["share"] = share;
  finding.max_speedup = 1 / (1 - share);
  return std::move(finding);
}

std::vector<Finding> program_findings(const Program& program) {
  std::vector<Remedy> remedies;
  for (const FindingId id : finding_ids()) {
    const Rule& own = rule_of(id);
    if (own.kind == Kind::cause) add_causes(id, program, remedies);
    if (own.in_program == nullptr) continue;
    std::ranges::move(own.in_program(program), std::back_inserter(remedies));
  }
  std::ranges::stable_sort(remedies, std::greater{}, [](const Remedy& remedy) {
    return std::pair(remedy.is_ranked, remedy.stake);
  });
  std::vector<Finding> findings;
  for (Remedy& remedy : remedies) {
    if (!is_worth_saving(remedy.stake, program.trace)) continue;
    findings.push_back(with_rank(std::move(remedy), program.trace));
  }
  return findings;
}

void conclude_traced(const Evidence& row, Seconds working, Result& result) {
  Traced traced = *result.traced;
  const auto occupancy =
      result.launch ? occupancy_of(row.device.spec, *result.launch) : std::nullopt;
  traced.share = working.value > 0 ? std::optional(traced.elapsed / working) : std::nullopt;
  traced.occupancy = occupancy ? std::optional(occupancy->share) : std::nullopt;
  traced.waves = occupancy ? std::optional(occupancy->waves) : std::nullopt;
  result.traced = std::make_shared<Traced>(traced);
}

}  // namespace

void conclude_program(std::span<const Evidence> rows, Run& run) {
  Program program{.trace = *run.trace};
  for (const Evidence& row : rows) {
    if (row.traced() != nullptr && row.traced()->calls > 0) program.rows.push_back(&row);
  }
  std::ranges::move(program_findings(program), std::back_inserter(run.findings));
  for (const Evidence* row : program.rows) {
    conclude_traced(*row, run.trace->working(), run.results[row->index]);
  }

  const std::string note =
      "A GEMM whose matrices would fit in the L2 has no share of a limit where the trace does not "
      "say whether they stayed there. A new trace says so, except for batches of pointers.";
  const auto is_open = [](const Evidence& row) { return row.limit && row.limit->is_uncertain; };
  std::erase(run.notes, note);
  if (std::ranges::any_of(rows, is_open)) run.notes.push_back(note);
}

bool is_worth_saving(Seconds time, const Trace& trace) {
  return time / trace.working() >= least_share && time >= least_saving;
}

std::string traced_name(const Evidence& row) {
  const Result& result = row.result;
  const auto& gemm = row.traced()->gemm;
  if (!gemm) return row.traced()->activity == Activity::kernel ? result.impl : "a " + result.impl;
  const std::int64_t batch = result.problem.batch;
  return fmt::format("the {} GEMM {}{}", gemm->input ? name_of(*gemm->input) : "cuBLAS",
                     to_text(result.problem.shape),
                     batch > 1 ? fmt::format(" in batches of {}", batch) : "");
}

bool is_called_too_often(const Evidence& row) {
  const Traced& traced = *row.traced();
  // The gaps before transfers are weighed with their rate, which needs the link's.
  if (crosses_link(traced) && !row.limit) return false;
  return is_mostly_launch(row) || traced.gaps > traced.total;
}

void Waits::add(const Evidence& row, Seconds row_lost) {
  if (!(row_lost.value > 0)) return;
  const Traced& traced = *row.traced();
  const auto from_graphs = static_cast<double>(traced.graph_calls);
  rows.push_back(row.index);
  calls += calls_of(row);
  graph_calls += from_graphs;
  total += traced.total;
  lost += row_lost;
  by_tracing += std::min(
      row_lost, (traced.gemm ? tracing_a_gemm : tracing_a_launch) * (calls_of(row) - from_graphs));
  if (row_lost <= largest_lost) return;
  largest = &row;
  largest_lost = row_lost;
}

Remedy Waits::remedy(Finding finding, const Program& program) const {
  double all_calls = 0;
  for (const Evidence* row : program.rows) all_calls += calls_of(*row);
  if (static_cast<double>(program.trace.dropped) > harmless_dropped * all_calls) {
    finding.message += " Work whose records were dropped may have filled these waits.";
    return {std::move(finding), lost, false};
  }
  if (by_tracing < lost / 2) {
    finding.basis = Basis::measured;
  } else {
    finding.message +=
        " Tracing may cause most of these waits, so time the program without it too.";
  }
  return {std::move(finding), lost};
}

}  // namespace headroom::diagnosis
