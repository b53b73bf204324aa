#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "model/format.hpp"
#include "record/races.hpp"
#include "record/sweeps.hpp"
#include "report/html/figure.hpp"
#include "report/html/sections.hpp"
#include "report/labels.hpp"

namespace headroom::html {
namespace {

constexpr std::size_t most_waterfalls = 4;

bool has_true_gap(const Result& row) {
  const auto is_false = [](const Finding& finding) {
    return finding.id == FindingId::above_limit || finding.id == FindingId::cold_start;
  };
  return !row.gap.empty() && row.fraction_of_limit && role_of(row) != Role::yardstick &&
         std::ranges::none_of(row.findings, is_false);
}

/// Of each implementation of each op, the row furthest from its limit, within a cliff if it has
/// one; the widest gaps first.
std::vector<const Result*> telling_rows(const Run& run) {
  const std::set<std::size_t> in_cliff = rows_in_cliffs(run);
  const auto badness = [&](const Result* row) {
    const auto place = static_cast<std::size_t>(row - run.results.data());
    return std::tuple(in_cliff.contains(place), row->bound != Bound::latency,
                      -*row->fraction_of_limit);
  };
  std::map<std::tuple<std::size_t, Op, std::string_view>, const Result*> worst;
  for (const Result& row : run.results) {
    if (!has_true_gap(row)) continue;
    const Result*& known =
        worst[{row.device, row.problem.op, row.inspection ? launch_line_of(row) : row.impl}];
    if (known == nullptr || badness(&row) > badness(known)) known = &row;
  }
  std::vector<const Result*> rows;
  rows.reserve(worst.size());
  for (const auto& [program, row] : worst) rows.push_back(row);
  std::ranges::stable_sort(rows, {}, [](const Result* row) { return *row->fraction_of_limit; });
  rows.resize(std::min(rows.size(), most_waterfalls));
  return rows;
}

Markup waterfall_of(const Result& row, const Peaks& peaks) {
  const std::string top = peaks.dram || !peaks.math.empty() ? "peak" : "ceiling";
  std::vector<Step> steps{{top, 0, 100, "The roof that binds: 100%", true}};
  std::string product = top;
  double level = 100;
  for (const auto& [factor, part] : row.gap) {
    steps.push_back({factor, level, level * part,
                     fmt::format("x {:.3f}, leaving {}", part, percent(level * part / 100))});
    product += fmt::format(" × {:.3f} {}", part, factor);
    level *= part;
  }
  steps.push_back({"measured", 0, level, headline_rate(row) + ", " + percent(level / 100), true});
  return figure("Gap: " + subject_of(row), product + " = " + headline_rate(row), "% of the " + top,
                steps);
}

}  // namespace

Markup gap_figures(const Run& run) {
  Markup figures;
  for (const Result* row : telling_rows(run)) {
    figures += waterfall_of(*row, run.devices.at(row->device).peaks);
  }
  return figures;
}

}  // namespace headroom::html
