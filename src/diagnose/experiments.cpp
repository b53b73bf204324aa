#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>

#include "diagnose/alignment.hpp"
#include "diagnose/diagnose.hpp"
#include "diagnose/findings/findings.hpp"
#include "diagnose/row.hpp"
#include "diagnose/sweep/cliff.hpp"

namespace headroom {
namespace {

using namespace diagnosis;

/// Rows of one implementation mostly share their faults, so its worst few answer for the rest.
std::size_t rows_worth_testing(ExperimentKind kind) {
  if (kind == ExperimentKind::padded) return 6;
  return kind == ExperimentKind::other_algorithm ? 2 : 1;
}

struct Wish {
  bool for_cliff = false;
  double stake = 1;  ///< The factor that the suspected cause may be costing.
  WantedExperiment experiment{};
};

bool can_be_repeated(const Row& row) {
  const Result& result = row.result;
  return result.origin == Origin::measured && result.verified != false && !is_yardstick(result) &&
         row.limit && !has(result.findings, FindingId::launch_bound);
}

void add_wishes(const Row& row, std::size_t index, bool is_foot, std::vector<Wish>& wishes) {
  const Result& result = row.result;
  const auto wish = [&](ExperimentKind kind, const Shape& shape, double stake) {
    wishes.push_back({is_foot, stake, {index, kind, shape}});
  };
  if (row.fraction() < near_limit) {
    const double stake = 1 / row.fraction();
    if (const auto padded = padded_shape(row)) wish(ExperimentKind::padded, *padded, stake);
    // No algorithm can load unaligned rows quickly.
    if (result.problem.op == Op::gemm && result.impl == impl::cublas && unaligned_sizes(row) == 0 &&
        row.bound_by(Bound::compute)) {
      wish(ExperimentKind::other_algorithm, result.problem.shape, stake);
    }
  }
  if (const auto drop = clock_drop(row); drop && result.clock && drop->max_speedup) {
    const double stake = *drop->max_speedup;
    if (result.problem.fill != Fill::zeros)
      wish(ExperimentKind::zeros, result.problem.shape, stake);
    if (result.timing == Timing::sustained)
      wish(ExperimentKind::burst, result.problem.shape, stake);
  }
}

}  // namespace

std::vector<WantedExperiment> wanted_experiments(const Run& run) {
  const auto sweeps = find_sweeps(run);
  const auto rows = rows_of(run, sweeps);
  std::vector<bool> is_foot(rows.size());
  for (const Row* foot : feet_of_cliffs(rows, sweeps))
    is_foot[static_cast<std::size_t>(foot - rows.data())] = true;
  std::vector<Wish> wishes;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (can_be_repeated(rows[i])) add_wishes(rows[i], i, is_foot[i], wishes);
  }
  std::ranges::stable_sort(wishes, std::greater{},
                           [](const Wish& wish) { return std::pair(wish.for_cliff, wish.stake); });

  // Experiments that are done count too, so that asking again brings no new ones.
  std::map<std::tuple<std::size_t, Op, std::string_view, ExperimentKind>, std::size_t> counts;
  std::vector<WantedExperiment> wanted;
  for (Wish& wish : wishes) {
    const Row& row = rows[wish.experiment.row];
    const ExperimentKind kind = wish.experiment.kind;
    const Result& result = row.result;
    const std::size_t rank = counts[{result.device, result.problem.op, result.impl, kind}]++;
    if (rank < rows_worth_testing(kind) && row.experiment(kind) == nullptr) {
      wanted.push_back(std::move(wish.experiment));
    }
  }
  return wanted;
}

}  // namespace headroom
