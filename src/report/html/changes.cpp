#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "model/format.hpp"
#include "report/compare_report.hpp"
#include "report/html/figure.hpp"
#include "report/html/sections.hpp"
#include "report/labels.hpp"

namespace headroom::html {
namespace {

constexpr std::size_t most_dots_a_verdict = 1000;

/// Each row of two runs; or of a fleet, each device's worst row.
std::map<std::size_t, const Result*> compared_rows(const Run& run, bool by_device) {
  const auto badness = [](const Result* row) {
    return std::pair(row->comparison->verdict == ChangeVerdict::slower, row->comparison->change);
  };
  std::map<std::size_t, const Result*> rows;
  for (std::size_t i = 0; i < run.results.size(); ++i) {
    const Result* row = &run.results[i];
    if (!row->comparison) continue;
    const Result*& known = rows[by_device ? row->device : i + 1];
    if (known == nullptr || badness(row) > badness(known)) known = row;
  }
  return rows;
}

std::string tip_of(const Result& row, const DeviceRecord& device) {
  const Comparison& comparison = *row.comparison;
  return fmt::format("{} {}\n{}\n{} against {}", device.host, device.source, subject_of(row),
                     figure_text(row), baseline_text(comparison));
}

}  // namespace

Markup change_figure(const Run& run) {
  const auto is_elsewhere = [&](const Result& row) {
    return run.devices.at(row.device).source != run.devices.front().source;
  };
  const bool is_fleet = std::ranges::any_of(run.results, is_elsewhere);
  std::map<ChangeVerdict, std::vector<Point>> dots;
  for (const auto& [place, row] : compared_rows(run, is_fleet)) {
    dots[row->comparison->verdict].push_back({static_cast<double>(place),
                                              100 * row->comparison->change,
                                              tip_of(*row, run.devices.at(row->device))});
  }
  if (dots.empty()) return {};

  Plot plot{.x = {is_fleet ? "Device (number)" : "Row (number)"}, .y = {"Change in time (%)"}};
  for (auto& [verdict, points] : dots) {
    keep_evenly(points, most_dots_a_verdict);
    plot.series.push_back({std::string(name_of(verdict)), Stroke::dots, std::move(points)});
  }
  return figure(is_fleet ? "Devices against their peers" : "After against before",
                is_fleet ? "Each device's worst row, against the median of its model."
                         : "Each row, against the first run. Above zero is slower.",
                plot);
}

}  // namespace headroom::html
