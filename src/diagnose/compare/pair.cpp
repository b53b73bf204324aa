#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "diagnose/compare/compare.hpp"
#include "diagnose/compare/row_keys.hpp"
#include "diagnose/compare/rows.hpp"
#include "headroom/error.hpp"
#include "model/format.hpp"
#include "record/races.hpp"
#include "record/roofs.hpp"

namespace headroom {
namespace diagnosis {
namespace {

/// Where no samples tell the noise, a change of this much is reported.
constexpr double least_unsampled_change = 0.02;

struct Match {
  const Result* before = nullptr;
  std::optional<double> yardstick_change{};  ///< Of the plain read or copy that raced the row.
};

/// What the noise depends on besides the two rows.
struct Setting {
  DeviceKind kind = DeviceKind::cuda;
  bool busy = false;
  std::size_t rows = 1;
};

/// For each row of `after`. A row that a run repeats is matched in order.
std::vector<Match> match_rows(const Run& before, const Run& after) {
  RowKeys keys;
  for (const Result& row : before.results) keys.learn(row, 0);
  for (const Result& row : after.results) keys.learn(row, 1);
  const auto key = [&](const Result& row) {
    return fmt::format("{} {}", row.device, keys.key_of(row));
  };
  std::unordered_map<std::string, std::vector<const Result*>> waiting;
  for (std::size_t i = before.results.size(); i-- > 0;) {
    waiting[key(before.results[i])].push_back(&before.results[i]);
  }
  std::vector<Match> matches;
  for (const RaceRows race : races_of(after.results)) {
    std::optional<double> yardstick_change;
    for (const Result& row : race) {
      Match& match = matches.emplace_back();
      std::vector<const Result*>& candidates = waiting[key(row)];
      if (candidates.empty()) continue;
      match.before = candidates.back();
      candidates.pop_back();
      if (role_of(row) == Role::yardstick)
        yardstick_change = row.seconds / match.before->seconds - 1;
    }
    for (Match& match : std::span(matches).last(race.size())) {
      match.yardstick_change = yardstick_change;
    }
  }
  return matches;
}

/// The factor by which the change of clock should have changed the row's time.
double clock_factor(const Result& row, const Match& match, double noise) {
  if (!row.clock || !match.before->clock) return 1;
  const double factor = *match.before->clock / *row.clock;
  const bool same_cycles = std::abs(row.seconds / match.before->seconds / factor - 1) <= noise;
  if (same_cycles || row.bound != Bound::memory) return factor;
  // The memory has a clock of its own. The yardstick shows how much this one matters to it.
  return std::clamp(1 + match.yardstick_change.value_or(0), std::min(factor, 1.0),
                    std::max(factor, 1.0));
}

std::optional<double> noise_between(const Result& a, const Result& b, const Setting& setting) {
  const std::optional<double> doubt_a = doubt_of(a, setting.kind, setting.rows);
  const std::optional<double> doubt_b = doubt_of(b, setting.kind, setting.rows);
  if (!doubt_a || !doubt_b) return std::nullopt;
  const double doubt = std::hypot(*doubt_a, *doubt_b);
  const double drift = drift_of(std::min(a.seconds, b.seconds), setting.kind);
  if (setting.kind != DeviceKind::cpu) return std::max(drift, doubt);
  // One more task on each core doubles every sample, and the samples do not show it.
  return (1 + drift + doubt) * (setting.busy ? 2 : 1) - 1;
}

Comparison compare_row(const Result& row, const Match& match, const Setting& setting,
                       std::optional<double> gate) {
  const double ratio = row.seconds / match.before->seconds;
  Comparison result{.baseline = match.before->seconds,
                    .baseline_clock = match.before->clock,
                    .change = ratio - 1,
                    .noise = noise_between(row, *match.before, setting)};
  const double noise = result.noise.value_or(least_unsampled_change);
  // Noise is a factor either way, so a speed-up is judged by its inverse.
  const auto as_slowdown = [&](double factor) { return ratio > 1 ? factor : 1 / factor; };
  if (as_slowdown(ratio) <= 1 + noise && (result.noise || !fails_gate(result.change, gate))) {
    return result;
  }

  const double by_clock = std::max(1.0, as_slowdown(clock_factor(row, match, noise)));
  // A GPU is not shared as a CPU is, so there a slower yardstick is news and not an excuse.
  const bool has_control =
      setting.kind == DeviceKind::cpu && result.noise && match.yardstick_change;
  const double by_machine = has_control ? as_slowdown(1 + *match.yardstick_change) : 1;
  const double left = as_slowdown(ratio) / std::max(by_clock, by_machine);
  if (left <= 1 + noise && std::max(by_clock, by_machine) > 1) {
    result.verdict = by_clock >= by_machine ? ChangeVerdict::clock : ChangeVerdict::machine;
  } else if (role_of(row) == Role::yardstick) {
    result.verdict = ChangeVerdict::machine;
  } else {
    result.verdict = ratio > 1 ? ChangeVerdict::slower : ChangeVerdict::faster;
    result.own_change = as_slowdown(left) - 1;
  }
  return result;
}

Finding regression(const Result& row, std::size_t index, const Match& match) {
  const Comparison& comparison = *row.comparison;
  Finding finding{
      .id = FindingId::regression,
      .basis = comparison.noise ? Basis::measured : Basis::inferred,
      .message = fmt::format("{} is {} slower: {}, up from {}. ", row_text(row),
                             percent(comparison.change), to_text(row.seconds),
                             to_text(comparison.baseline)),
      .next_step = "Bisect the changes between the two runs.",
      .evidence = {{"change", comparison.change}, {"own_change", *comparison.own_change}},
      .max_speedup = 1 + *comparison.own_change,
      .results = {index}};
  if (comparison.noise) {
    finding.message += fmt::format("Noise could give {}.", percent(*comparison.noise));
    finding.evidence["noise"] = *comparison.noise;
  } else {
    finding.message += "Without samples, the noise is unknown.";
  }
  const double noise = comparison.noise.value_or(least_unsampled_change);

  if (row.clock && comparison.baseline_clock) {
    const std::string clocks =
        fmt::format("{} to {}", to_text(*comparison.baseline_clock), to_text(*row.clock));
    if (*comparison.baseline_clock / *row.clock <= 1 + noise) {
      finding.ruled_out.push_back(fmt::format("the clock ({})", clocks));
    } else {
      finding.message += fmt::format(" The clock fell from {}, which leaves {}.", clocks,
                                     percent(*comparison.own_change));
    }
  }
  if (const auto change = match.yardstick_change; change && *change <= noise) {
    finding.ruled_out.push_back(
        fmt::format("the memory (the yardstick's time changed by {})", percent(*change)));
  } else if (change) {
    finding.basis = Basis::inferred;
    finding.message += fmt::format(
        " A plain pass over the same bytes is {} slower, so the machine has changed too.",
        percent(*change));
    finding.next_step = "Run the old code and the new again, back to back on one machine.";
  }
  if (!row.kernel.empty() && !match.before->kernel.empty() && row.kernel != match.before->kernel) {
    finding.message += fmt::format(" It now runs {}, not {}.", row.kernel, match.before->kernel);
  }
  return finding;
}

std::optional<Finding> clock_change(const std::vector<Result>& rows) {
  std::vector<std::size_t> slowed;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto& comparison = rows[i].comparison;
    if (comparison && comparison->verdict == ChangeVerdict::clock && comparison->change > 0) {
      slowed.push_back(i);
    }
  }
  if (slowed.empty()) return std::nullopt;
  const Result& worst =
      rows[std::ranges::max(slowed, {}, [&](std::size_t i) { return rows[i].comparison->change; })];
  const Comparison& comparison = *worst.comparison;
  return Finding{
      .id = FindingId::clock_drop,
      .basis = comparison.noise ? Basis::measured : Basis::inferred,
      .message = fmt::format(
          "The clock has changed, not the code. {} is {} slower, at {} against {}.{}",
          row_text(worst), percent(comparison.change), to_text(*worst.clock),
          to_text(*comparison.baseline_clock),
          slowed.size() == 1 ? "" : fmt::format(" It explains {} rows in all.", slowed.size())),
      .next_step = "Check the power limit and the cooling: nvidia-smi -q -d PERFORMANCE,POWER.",
      .evidence = {{"change", comparison.change},
                   {"clock", worst.clock->value},
                   {"baseline_clock", comparison.baseline_clock->value}},
      .results = slowed};
}

/// What makes the two runs unlike each other.
std::vector<std::string> differences(const Run& before, const Run& after,
                                     const std::vector<Match>& matches) {
  std::vector<std::string> notes;
  for (std::size_t i = 0; i < std::min(before.devices.size(), after.devices.size()); ++i) {
    const auto note = [&](const char* what, const std::string& was, const std::string& is) {
      if (was == is || was.empty() || is.empty()) return;
      notes.push_back(fmt::format("The {} has changed from {} to {}.", what, was, is));
    };
    const auto count = [](std::optional<int> n) { return n ? std::to_string(*n) : ""; };
    const auto watts = [](std::optional<Watts> power) { return power ? to_text(*power) : ""; };
    const DeviceRecord& was = before.devices[i];
    const DeviceRecord& is = after.devices[i];
    note("device", was.name, is.name);
    note("host", was.host, is.host);
    note("driver", was.driver, is.driver);
    note("number of SMs or threads", count(was.spec.processors), count(is.spec.processors));
    note("power limit", watts(was.spec.power_limit), watts(is.spec.power_limit));
    if (was.busy || is.busy) {
      notes.emplace_back("Other work shared the device; measure again when it is idle.");
    }
  }

  std::vector<bool> is_matched(before.results.size());
  for (const Match& match : matches) {
    if (match.before != nullptr) is_matched[match.before - before.results.data()] = true;
  }
  if (const auto missing = std::ranges::count(is_matched, false); missing > 0) {
    const auto first = std::ranges::find(is_matched, false) - is_matched.begin();
    notes.push_back(fmt::format("{} is only in the first run{}.", row_text(before.results[first]),
                                missing == 1 ? "" : fmt::format(", as are {} more", missing - 1)));
  }
  if (before.interrupted || after.interrupted) notes.emplace_back("A run was interrupted.");
  return notes;
}

std::optional<std::string> gate_failure(const std::vector<Result>& rows, double gate) {
  const Result* worst = nullptr;
  double worst_slowdown = 0;
  for (const Result& row : rows) {
    if (row.verified == false) return row_text(row) + " gave a wrong result";
    if (!row.comparison || role_of(row) == Role::yardstick) continue;
    const Comparison& comparison = *row.comparison;
    const double slowdown =
        comparison.noise ? comparison.own_change.value_or(0) : comparison.change;
    if (!fails_gate(slowdown, gate) || slowdown <= worst_slowdown) continue;
    worst = &row;
    worst_slowdown = slowdown;
  }
  if (worst == nullptr) return std::nullopt;
  return fmt::format("{} is {} slower", row_text(*worst), percent(worst_slowdown));
}

/// A gate that passes says little about rows whose noise is wider than it is.
std::optional<std::string> blind_spot(const std::vector<Result>& rows, double gate) {
  std::size_t count = 0;
  const Result* noisiest = nullptr;
  for (const Result& row : rows) {
    if (!row.comparison || role_of(row) == Role::yardstick || !(row.comparison->noise > gate))
      continue;
    ++count;
    if (noisiest == nullptr || row.comparison->noise > noisiest->comparison->noise) noisiest = &row;
  }
  if (noisiest == nullptr) return std::nullopt;
  return fmt::format(
      "The noise could hide a slowdown of {} in {} of the rows, and of up to {} in one.",
      percent(gate), count, percent(*noisiest->comparison->noise));
}

bool has_ceilings(const Run& run) {
  return !run.devices.empty() && !list_roofs(run.devices.front().ceilings).empty();
}

}  // namespace
}  // namespace diagnosis

Compared compare_pair(Run before, Run after, std::optional<double> gate) {
  using namespace diagnosis;
  const std::vector<Match> matches = match_rows(before, after);
  const auto matched = static_cast<std::size_t>(
      std::ranges::count_if(matches, [](const Match& match) { return match.before != nullptr; }));
  if (matched == 0 && (gate || !has_ceilings(before) || !has_ceilings(after))) {
    if (before.results.empty() || after.results.empty()) {
      throw InputError(fmt::format("the {} run has no rows; compare two runs that timed some work",
                                   before.results.empty() ? "first" : "second"));
    }
    throw InputError(fmt::format(
        "none of the {} and {} rows of the two runs match; run the same command for both",
        before.results.size(), after.results.size()));
  }

  Run run{.notes = differences(before, after, matches)};
  for (std::size_t i = 0; i < matches.size(); ++i) {
    Result& row = after.results[i];
    row.comparison.reset();
    if (matches[i].before == nullptr) continue;
    const DeviceRecord& device = after.devices[row.device];
    const Setting setting{device.kind, device.busy || before.devices[row.device].busy, matched};
    row.comparison = compare_row(row, matches[i], setting, gate);
    if (row.comparison->verdict != ChangeVerdict::slower) continue;
    run.findings.push_back(regression(row, i, matches[i]));
  }
  std::ranges::stable_sort(run.findings, std::greater{}, &Finding::max_speedup);
  if (auto finding = clock_change(after.results)) run.findings.push_back(std::move(*finding));

  run.results = std::move(after.results);
  run.devices = std::move(after.devices);
  std::ranges::move(before.devices, std::back_inserter(run.devices));
  auto failure = gate ? gate_failure(run.results, *gate) : std::nullopt;
  if (auto note = gate && !failure ? blind_spot(run.results, *gate) : std::nullopt) {
    run.notes.push_back(std::move(*note));
  }
  return {std::move(run), std::move(failure)};
}

}  // namespace headroom
