#include "diagnose/sweep/cliff.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>

#include "diagnose/alignment.hpp"
#include "diagnose/findings/findings.hpp"
#include "diagnose/wording.hpp"
#include "model/format.hpp"
#include "model/text.hpp"

namespace headroom::diagnosis {
namespace {

constexpr std::size_t most_ranges_named = 6;

/// Stretches of one sweep that are told as one. The first loses most, and speaks for them all.
struct Cliff {
  std::vector<Stretch> stretches{};
  Explanation explanation{};
};

double weight_of(const Stretch& stretch) {
  return (1 - 1 / stretch.fall()) * static_cast<double>(stretch.rows.size());
}

/// The rate of a stretch, in volume a second.
double floor_of(const Stretch& stretch) { return stretch.level / stretch.fall(); }

/// Stretches go together if their first cause is the same. One with no cause of its own joins the
/// largest cliff if it falls to the same floor, as a lone size often does ahead of a plateau.
std::vector<Cliff> cliffs_of(std::vector<Stretch> stretches, const Row& largest) {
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
        unaligned != places.end() &&
        has(stretch->slowest().result.findings, FindingId::unaligned) &&
        unaligned_sizes(stretch->sound()) == 0) {
      cliffs[unaligned->second].stretches.push_back(std::move(*stretch));
      continue;
    }
    Explanation explanation = explain(*stretch, largest);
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

std::string axis_text(const Sweep& sweep, std::int64_t size) {
  return sweep.varying == 0 ? to_text(Bytes{static_cast<double>(size)}) : std::to_string(size);
}

/// "at 16384 and from 18432 to 32768", "at 4095, 4097 and 4100".
std::string sizes_text(const Cliff& cliff, const Sweep& sweep) {
  std::map<std::int64_t, std::int64_t> ranges;
  for (const Stretch& stretch : cliff.stretches) {
    const std::int64_t first = sweep.size_at(stretch.rows.front()->result);
    const std::int64_t last = sweep.size_at(stretch.rows.back()->result);
    const bool is_range = stretch.rows.size() > 2;
    ranges.emplace(first, is_range ? last : first);
    if (!is_range) ranges.emplace(last, last);
  }
  std::vector<std::string> parts;
  bool after_single = false;
  for (const auto& [first, last] : ranges) {
    if (parts.size() == most_ranges_named && ranges.size() > most_ranges_named + 1) {
      parts.push_back(fmt::format("{} more places", ranges.size() - most_ranges_named));
      break;
    }
    parts.push_back(
        first != last
            ? fmt::format("from {} to {}", axis_text(sweep, first), axis_text(sweep, last))
            : fmt::format("{}{}", after_single ? "" : "at ", axis_text(sweep, first)));
    after_single = first == last;
  }
  return listed(parts);
}

std::string causes_text(const Explanation& explanation) {
  if (explanation.causes.empty()) return "The evidence does not say why.";
  std::vector<std::string> names;
  names.reserve(explanation.causes.size());
  for (const Finding& cause : explanation.causes) names.emplace_back(name_of(cause.id));
  return fmt::format("{}{}: {}.", explanation.open_question.empty() ? "Cause" : "Suspected cause",
                     names.size() > 1 ? "s" : "", joined(names, ", "));
}

/// The sweep itself has timed one cure: a larger size that takes less time.
std::string cure_in_sweep(const Stretch& stretch) {
  const Row& last = *stretch.rows.back();
  const Row& sound = stretch.after != nullptr ? *stretch.after : *stretch.before;
  const double gain = last.result.seconds / sound.result.seconds;
  if (last.result.problem.op == Op::custom || volume_of(sound.result) < volume_of(last.result) ||
      gain * near_limit < 1)
    return {};
  return fmt::format("At {}, {}: {}.", size_text(last.result),
                     padding_text(last.result.problem, sound.result.problem.shape), times(gain));
}

std::string next_step_of(const Cliff& cliff) {
  const Stretch& main = cliff.stretches.front();
  const Row& slowest = main.slowest();
  std::string cure = cures_text(slowest, "");
  if (!cure.empty())
    cure = fmt::format("At {}, {}", size_text(slowest.result), uncapitalized(cure));
  if (cure.empty()) cure = cure_in_sweep(main);
  const Explanation& explanation = cliff.explanation;
  if (cure.empty() && explanation.open_question.empty())
    return explanation.causes.front().next_step;
  return std::string(trimmed(cure + " " + explanation.open_question));
}

Finding describe(const Cliff& cliff, const Sweep& sweep, const Row* first_of_run) {
  const Stretch& main = cliff.stretches.front();
  const Row& row = main.slowest();
  const auto rate_at = [&](double pace) {
    return rate_text(row, Seconds{volume_of(row.result) / pace});
  };
  Finding finding{.id = FindingId::cliff,
                  .basis = row.basis(),
                  .next_step = next_step_of(cliff),
                  .ruled_out = cliff.explanation.ruled_out,
                  .max_speedup = main.fall()};
  double slowest = pace_of(row.result);
  double fastest = slowest;
  for (const Stretch& stretch : cliff.stretches) {
    for (const Row* slow : stretch.rows) {
      finding.results.push_back(static_cast<std::size_t>(slow - first_of_run));
      slowest = std::min(slowest, pace_of(slow->result));
      fastest = std::max(fastest, pace_of(slow->result));
    }
  }
  std::ranges::sort(finding.results);

  const std::string low = rate_at(slowest);
  const std::string high = rate_at(fastest);
  const auto lies_before_the_end = [&](const Stretch& other) {
    return sweep.size_at(other.rows.back()->result) <= sweep.size_at(main.rows.back()->result);
  };
  const bool recovers = main.after != nullptr && main.rows.size() > 1 &&
                        std::ranges::all_of(cliff.stretches, lies_before_the_end);
  finding.message = fmt::format(
      "{} falls from {} to {}, {} ({}){}. {}", series_text(row.result, "rate"), rate_at(main.level),
      low == high
          ? low
          : fmt::format("{}-{}",
                        words_of(low).back() == words_of(high).back() ? words_of(low).front() : low,
                        high),
      sizes_text(cliff, sweep), axis_name(row.result, sweep),
      recovers
          ? fmt::format(", and recovers at {}", axis_text(sweep, sweep.size_at(main.after->result)))
          : "",
      causes_text(cliff.explanation));
  finding.evidence = {{"first_size", static_cast<double>(sweep.size_at(main.rows.front()->result))},
                      {"last_size", static_cast<double>(sweep.size_at(main.rows.back()->result))},
                      {"fall", main.fall()}};
  if (recovers) {
    finding.evidence["recovery_size"] = static_cast<double>(sweep.size_at(main.after->result));
  }
  return finding;
}

/// A row can lie on several sweeps, and its cliff is given once.
void for_each_cliff(std::span<const Row> rows, std::span<const Sweep> sweeps,
                    const std::function<void(Cliff&, const Sweep&)>& visit) {
  std::vector<bool> is_given(rows.size());
  const auto given = [&](const Row* row) {
    return is_given[static_cast<std::size_t>(row - rows.data())];
  };
  for (const Sweep& sweep : sweeps) {
    if (is_yardstick(rows[sweep.rows.front()].result)) continue;
    std::vector<Stretch> stretches = stretches_of(rows, sweep);
    std::erase_if(stretches,
                  [&](const Stretch& stretch) { return bool(given(&stretch.slowest())); });
    for (const Stretch& stretch : stretches) {
      for (const Row* row : stretch.rows) given(row) = true;
    }
    for (Cliff& cliff : cliffs_of(std::move(stretches), rows[sweep.rows.back()]))
      visit(cliff, sweep);
  }
}

}  // namespace

std::vector<Finding> sweep_findings(std::span<const Row> rows, std::span<const Sweep> sweeps) {
  std::multimap<double, std::vector<Finding>, std::greater<>> by_fall;
  for_each_cliff(rows, sweeps, [&](Cliff& cliff, const Sweep& sweep) {
    std::vector<Finding> told{describe(cliff, sweep, rows.data())};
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

std::vector<const Row*> feet_of_cliffs(std::span<const Row> rows, std::span<const Sweep> sweeps) {
  std::vector<const Row*> feet;
  for_each_cliff(rows, sweeps, [&](const Cliff& cliff, const Sweep&) {
    feet.push_back(&cliff.stretches.front().slowest());
  });
  return feet;
}

}  // namespace headroom::diagnosis
