#include "diagnose/sweep/cliff.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "diagnose/alignment.hpp"

namespace headroom::diagnosis {
namespace {

double weight_of(const Stretch& stretch) {
  return (1 - 1 / stretch.fall()) * static_cast<double>(stretch.rows.size());
}

/// The rate of a stretch, in volume a second.
double floor_of(const Stretch& stretch) { return stretch.level / stretch.fall(); }

/// Stretches go together if their first cause is the same. One with no cause of its own joins the
/// largest cliff if it falls to the same floor, as a lone size often does ahead of a plateau.
std::vector<Cliff> cliffs_of(std::vector<Stretch> stretches, const Evidence& largest) {
  constexpr double same_floor = 1.1;
  std::vector<std::pair<double, Stretch*>> by_weight;
  by_weight.reserve(stretches.size());
  for (Stretch& stretch : stretches) by_weight.emplace_back(-weight_of(stretch), &stretch);
  std::ranges::sort(by_weight);

  std::vector<Cliff> cliffs;
  std::map<std::optional<FindingId>, std::size_t> places;
  double main_floor = 0;
  for (const auto& [weight, stretch] : by_weight) {
    // There can be as many of these as rows, and they need no inquiry each.
    if (const auto unaligned = places.find(FindingId::unaligned);
        unaligned != places.end() && stretch->slowest().has(FindingId::unaligned) &&
        unaligned_sizes(stretch->sound()) == 0) {
      cliffs[unaligned->second].stretches.push_back(std::move(*stretch));
      continue;
    }
    Explanation explanation = Inquiry::explain(*stretch, largest);
    std::optional<FindingId> cause;
    if (!explanation.causes.empty()) cause = explanation.causes.front().id;
    const double floor = floor_of(*stretch);
    if (cliffs.empty()) main_floor = floor;
    const bool joins_main = !cause && !cliffs.empty() &&
                            !has(cliffs.front().explanation.causes, FindingId::unaligned) &&
                            std::max(floor / main_floor, main_floor / floor) < same_floor;
    const std::size_t place =
        joins_main ? 0 : places.try_emplace(cause, cliffs.size()).first->second;
    if (place == cliffs.size()) cliffs.push_back({.explanation = std::move(explanation)});
    cliffs[place].stretches.push_back(std::move(*stretch));
  }
  return cliffs;
}

/// The rows of a sweep over a kernel's variable. Their volume is whichever of their operations and
/// their bytes grows more along it, and of equals what binds at its end.
std::vector<Evidence> with_counted_volume(std::span<const Evidence> rows, const Sweep& sweep) {
  constexpr double same_growth = 0.1;
  std::vector<Evidence> counted;
  for (const std::size_t i : sweep.rows) {
    if (rows[i].limit && !rows[i].has(FindingId::launch_bound)) counted.push_back(rows[i]);
  }
  if (counted.empty()) return counted;
  const Work& first = counted.front().work;
  const Work& last = counted.back().work;
  const double shift = std::abs(std::log(last.flops / first.flops)) -
                       std::abs(std::log(last.bytes() / first.bytes()));
  const bool by_flops =
      std::abs(shift) > same_growth ? shift > 0 : counted.back().bound_by(Bound::compute);
  for (Evidence& row : counted) {
    row.volume = by_flops ? row.work.flops.value : row.work.bytes().value;
  }
  return counted;
}

/// Chance does not slow every odd size and no even one.
void blame_odd_sizes(Cliff& cliff, const Sweep& sweep) {
  constexpr std::size_t fewest = 3;
  const auto is_odd = [&](const Evidence* row) { return sweep.size_at(row->result) % 2 != 0; };
  const auto is_lone_odd = [&](const Stretch& stretch) {
    return std::ranges::all_of(stretch.rows, is_odd) && !is_odd(&stretch.sound());
  };
  if (sweep.varying == 0 || !cliff.explanation.causes.empty() || cliff.stretches.size() < fewest ||
      !std::ranges::all_of(cliff.stretches, is_lone_odd))
    return;
  cliff.explanation.open_question.clear();
  cliff.explanation.causes.push_back(
      {.id = FindingId::unaligned,
       .message = "Only odd sizes are slow. Their rows miss even the narrowest vector load, so the "
                  "library probably falls back to another kernel.",
       .next_step = "Pad the size to a multiple of 8, or at least to an even number.",
       .max_speedup = cliff.stretches.front().fall()});
}

/// A row can lie on several sweeps, and its cliff is given once.
void for_each_cliff(std::span<const Evidence> rows, std::span<const Sweep> sweeps,
                    const std::function<void(Cliff&, const Sweep&)>& visit) {
  std::vector<bool> is_given(rows.size());
  for (const Sweep& sweep : sweeps) {
    if (is_yardstick(rows[sweep.rows.front()].result)) continue;
    std::vector<Evidence> counted;
    std::vector<const Evidence*> members;
    if (sweep.variable.empty()) {
      for (const std::size_t i : sweep.rows) members.push_back(&rows[i]);
    } else {
      counted = with_counted_volume(rows, sweep);
      for (const Evidence& row : counted) {
        if (row.volume > 0) members.push_back(&row);
      }
    }
    std::vector<Stretch> stretches = stretches_of(std::move(members));
    std::erase_if(stretches, [&](const Stretch& stretch) -> bool {
      return is_given[stretch.slowest().index];
    });
    for (const Stretch& stretch : stretches) {
      for (const Evidence* row : stretch.rows) is_given[row->index] = true;
    }
    for (Cliff& cliff : cliffs_of(std::move(stretches), rows[sweep.rows.back()])) {
      blame_odd_sizes(cliff, sweep);
      visit(cliff, sweep);
    }
  }
}

}  // namespace

std::vector<Finding> sweep_findings(std::span<const Evidence> rows, std::span<const Sweep> sweeps) {
  std::multimap<double, std::vector<Finding>, std::greater<>> by_fall;
  for_each_cliff(rows, sweeps, [&](Cliff& cliff, const Sweep& sweep) {
    std::vector<Finding> told{describe(cliff, sweep)};
    for (Finding& cause : cliff.explanation.causes) {
      cause.results = told.front().results;
      told.push_back(std::move(cause));
    }
    by_fall.emplace(cliff.stretches.front().fall(), std::move(told));
  });
  std::vector<Finding> findings;
  for (auto& [fall, told] : by_fall) std::ranges::move(told, std::back_inserter(findings));
  return findings;
}

std::vector<std::size_t> feet_of_cliffs(std::span<const Evidence> rows,
                                        std::span<const Sweep> sweeps) {
  std::vector<std::size_t> feet;
  for_each_cliff(rows, sweeps, [&](const Cliff& cliff, const Sweep&) {
    feet.push_back(cliff.stretches.front().slowest().index);
  });
  return feet;
}

}  // namespace headroom::diagnosis
