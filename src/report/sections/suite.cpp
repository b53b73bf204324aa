#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "model/statistics.hpp"
#include "report/labels.hpp"
#include "report/sections/columns.hpp"
#include "report/sections/sections.hpp"

namespace headroom::report {
namespace {

/// Our row and a rival's, in one race.
struct Match {
  const Result* ours;
  const Result* rival;

  double ratio() const { return rival->seconds / ours->seconds; }
};

std::vector<Cell> summary_cells(const std::vector<Match>& matches, std::string_view type) {
  std::vector<double> ratios;
  std::optional<FlopRate> slowest_gemm;
  std::optional<double> worst_error;  // Ours over the rival's, both against float64.
  for (const Match& match : matches) {
    ratios.push_back(match.ratio());
    const auto rate = match.ours->flop_rate();
    if (match.ours->problem.op != Op::gemm || !rate) continue;
    slowest_gemm = std::min(slowest_gemm.value_or(*rate), *rate);
    if (match.ours->error && match.rival->error > 0.0) {
      worst_error = std::max(worst_error.value_or(0), *match.ours->error / *match.rival->error);
    }
  }
  const Match worst = std::ranges::min(matches, {}, &Match::ratio);
  return {worst.ours->set,
          type,
          std::to_string(matches.size()),
          fmt::format("{:.3f}", geometric_mean(ratios)),
          fmt::format("{:.3f}", worst.ratio()),
          shape_label(worst.ours->problem),
          text_if_any(slowest_gemm),
          worst_error ? fmt::format("{:.2f}x", *worst_error) : ""};
}

/// A line for each set and type, and one more for a set with several types.
Sections speed_over(const Run& run, Role role) {
  std::vector<std::string_view> names;  // In the order that they ran.
  std::map<std::string_view, std::vector<Match>> sets;
  std::int64_t host_bound = 0;
  for (const RaceRows race : races_of(run.results)) {
    const Match match{find_role(race, Role::ours), find_role(race, role)};
    if (match.ours == nullptr || match.rival == nullptr || match.ours->set.empty() ||
        !match.ours->problem.dtype)
      continue;
    if (match.ours->host_bound || match.rival->host_bound) ++host_bound;
    if (!has_kernel_time(match.ours) || !has_kernel_time(match.rival)) continue;
    if (!sets.contains(match.ours->set)) names.emplace_back(match.ours->set);
    sets[match.ours->set].push_back(match);
  }

  using enum Align;
  Table table{{{"Set"},
               {"Type"},
               {"Shapes", right},
               {"Geo. mean", right},
               {"Worst", right},
               {"Worst at"},
               {"Slowest", right},
               {"Error", right}}};
  for (const std::string_view name : names) {
    std::map<DType, std::vector<Match>> types;
    for (const Match& match : sets[name]) types[*match.ours->problem.dtype].push_back(match);
    for (const auto& [dtype, matches] : types) table.add(summary_cells(matches, name_of(dtype)));
    if (types.size() > 1) table.add(summary_cells(sets[name], "all"));
  }
  Blocks blocks = if_any_rows(std::move(table));
  if (host_bound > 0) {
    blocks.emplace_back(Paragraph{fmt::format("This leaves out {}, whose time includes the host's.",
                                              counted(host_bound, "host-bound shape"))});
  }
  if (blocks.empty()) return {};
  return titled(
      fmt::format("Headroom's speed over {}{}'s", role == Role::yardstick ? "the plain " : "",
                  impl_label(find_role(run.results, role)->impl)),
      std::move(blocks));
}

}  // namespace

Sections suite_sections(const Run& run) {
  return speed_over(run, Role::yardstick) + speed_over(run, Role::vendor);
}

}  // namespace headroom::report
