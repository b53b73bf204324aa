#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "diagnose/findings/findings.hpp"
#include "diagnose/kernel/kernel.hpp"
#include "diagnose/sweep/dips.hpp"
#include "diagnose/wording.hpp"
#include "model/format.hpp"
#include "model/text.hpp"

namespace headroom::diagnosis {
namespace {

double gain_from(const Row& row, FindingId id) {
  const auto found = std::ranges::find(row.result.findings, id, &Finding::id);
  return found == row.result.findings.end() ? 1 : found->max_speedup.value_or(1);
}

/// The faults that cost the slow row more than they cost the sound one.
std::vector<Finding> causes_of_fall(const Row& slow, const Row& sound) {
  const auto& own = slow.result.launch;
  const auto& other = sound.result.launch;
  const bool has_same_grid = own && other && own->grid == other->grid && own->block == other->block;
  std::vector<Finding> causes;
  for (Finding finding : slow.result.findings) {
    if (finding.id == FindingId::too_few_threads && has_same_grid) continue;
    const double factor = finding.max_speedup.value_or(1) / gain_from(sound, finding.id);
    if (finding.id == FindingId::below_limit || factor * (1 - notable_loss) < 1) continue;
    finding.max_speedup = factor;
    finding.ruled_out.clear();
    causes.push_back(std::move(finding));
  }
  // A fault that both have may only seem larger, since the limit caps it.
  const auto is_shared = [&](const Finding& cause) { return has(sound.result.findings, cause.id); };
  if (!std::ranges::all_of(causes, is_shared)) std::erase_if(causes, is_shared);
  if (has(sound.result.findings, FindingId::cache_resident) &&
      !has(slow.result.findings, FindingId::cache_resident)) {
    causes = {
        {.id = FindingId::cache_resident,
         .message = "The data no longer fits in the L2.",
         .next_step = "Judge these sizes by their share of the limit, not by the smaller sizes."}};
  }
  return causes;
}

}  // namespace

std::vector<Finding> kernel_cliffs(std::span<const Row> rows, const Sweep& sweep) {
  std::vector<const Row*> members;
  for (const std::size_t i : sweep.rows) {
    if (rows[i].limit && !has(rows[i].result.findings, FindingId::launch_bound))
      members.push_back(&rows[i]);
  }
  if (members.empty()) return {};
  // The work is whichever grows more along the sweep, and of equals what binds at its end.
  const Work& first = members.front()->work;
  const Work& last = members.back()->work;
  const double shift = std::abs(std::log(last.flops / first.flops)) -
                       std::abs(std::log(last.bytes() / first.bytes()));
  constexpr double same_growth = 0.1;
  const bool by_flops =
      std::abs(shift) > same_growth ? shift > 0 : members.back()->bound_by(Bound::compute);
  const auto rate_of = [&](double rate) {
    return by_flops ? to_text(FlopRate{rate}) : to_text(Bandwidth{rate});
  };
  const auto work_of = [&](const Row* row) {
    return by_flops ? row->work.flops.value : row->work.bytes().value;
  };
  std::erase_if(members, [&](const Row* row) { return !(work_of(row) > 0); });
  std::vector<CurvePoint> curve;
  curve.reserve(members.size());
  for (const Row* row : members) curve.push_back({work_of(row), row->result.seconds.value});

  std::vector<Finding> findings;
  for (const Dip& dip : find_dips(curve).dips) {
    const auto slow = std::span(members).subspan(dip.first, dip.last - dip.first);
    const auto lowest = std::ranges::min_element(std::span(curve).subspan(dip.first, slow.size()),
                                                 {}, &CurvePoint::rate);
    const Row& slowest = *members[static_cast<std::size_t>(&*lowest - curve.data())];
    const Row& sound = *members[dip.first > 0 ? dip.first - 1 : dip.last];
    const auto value = [&](const Row* row) { return sweep.size_at(row->result); };
    const double fall = dip.level / lowest->rate();

    std::vector<Finding> causes = causes_of_fall(slowest, sound);
    std::vector<std::string> names;
    names.reserve(causes.size());
    for (const Finding& cause : causes) names.emplace_back(name_of(cause.id));
    Finding cliff{
        .id = FindingId::cliff,
        .basis = Basis::measured,
        .message = fmt::format(
            "{} falls from {} to {} {} ({}). {}", slowest.result.impl, rate_of(dip.level),
            rate_of(lowest->rate()),
            slow.size() == 1
                ? fmt::format("at {}", value(slow.front()))
                : fmt::format("from {} to {}", value(slow.front()), value(slow.back())),
            axis_name(slowest.result, sweep),
            names.empty() ? "The counts do not say why." : "Cause: " + joined(names, ", ") + "."),
        .next_step =
            causes.empty()
                ? fmt::format("Compare Nsight Compute's hit rates and stalls at {} and {}.",
                              value(&slowest), value(&sound))
                : causes.front().next_step,
        .evidence = {{"first_size", static_cast<double>(value(slow.front()))},
                     {"last_size", static_cast<double>(value(slow.back()))},
                     {"fall", fall}},
        .max_speedup = fall};
    for (const Row* row : slow)
      cliff.results.push_back(static_cast<std::size_t>(row - rows.data()));
    findings.push_back(cliff);
    for (Finding& cause : causes) {
      cause.message = fmt::format("At {} = {}, {}", sweep.variable, value(&slowest),
                                  uncapitalized(cause.message));
      cause.max_speedup = std::min(fall, cause.max_speedup.value_or(fall));
      cause.results = cliff.results;
      findings.push_back(std::move(cause));
    }
  }
  return findings;
}

}  // namespace headroom::diagnosis
