#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "model/format.hpp"
#include "record/races.hpp"
#include "report/labels.hpp"
#include "report/sections/sections.hpp"

namespace headroom::report {
namespace {

constexpr std::size_t most_clock_lines = 4;
constexpr std::size_t fewest_clock_samples = 5;
constexpr std::size_t most_clock_samples = 500;

Blocks working_set_plot(const DeviceRecord& device, bool is_alone) {
  const Series reads{"Read", Stroke::curve, read_curve(device)};
  if (reads.points.size() < 2) return {};
  const double first = reads.points.front().x;
  const double last = reads.points.back().x;

  Plot plot{.title = "Bandwidth by working set" + (is_alone ? "" : ": " + device.name),
            .caption =
                "Data that fits a cache is read faster than DRAM allows, so a small benchmark "
                "measures the cache.",
            .x = {"Working set (bytes)", Scale::log_bytes},
            .y = {"GB/s"},
            .series = {reads}};
  if (const auto& peak = device.peaks.dram) {
    const double rate = peak->value / 1e9;
    plot.series.push_back({"DRAM peak",
                           Stroke::guide,
                           {{first, rate, to_text(*peak)}, {last, rate, to_text(*peak)}}});
  }
  const Spec& spec = device.spec;
  for (const auto& [name, size] : {std::pair("L1", spec.l1), {"L2", spec.l2}, {"L3", spec.l3}}) {
    if (!size || size->value < first || size->value > last) continue;
    plot.bands.push_back(
        {fmt::format("{} {}", name, to_text(*size)), {{size->value, size->value}}, false});
  }
  return {std::move(plot)};
}

Series clock_line(const Result& row) {
  Series line{fmt::format("{} {}", impl_label(row.impl), to_text(row.problem.shape))};
  const std::size_t stride = row.clocks.size() / most_clock_samples + 1;
  for (std::size_t i = 0; i < row.clocks.size(); i += stride) {
    const std::string time = i < row.samples.size() ? ", " + to_text(row.samples[i]) : "";
    line.points.push_back(
        {static_cast<double>(i + 1), row.clocks[i].value / 1e6, to_text(row.clocks[i]) + time});
  }
  return line;
}

}  // namespace

std::vector<Point> read_curve(const DeviceRecord& device) {
  std::vector<Point> points;
  for (const ProbeReading& probe : device.probes) {
    if (probe.ceiling != "read_curve" || !probe.working_set || !(probe.value > 0)) continue;
    points.push_back({probe.working_set->value, probe.value / 1e9,
                      to_text(*probe.working_set) + ": " + to_text(Bandwidth{probe.value})});
  }
  std::ranges::sort(points, {}, &Point::x);
  return points;
}

Blocks working_set_plots(const Run& run) {
  Blocks plots;
  for (const DeviceRecord& device : shown_devices(run)) {
    plots += working_set_plot(device, run.devices.size() == 1);
  }
  return plots;
}

Blocks clock_plots(const Run& run) {
  std::multimap<double, const Result*> by_clock;
  for (const Result& row : run.results) {
    if (row.clock && row.clocks.size() >= fewest_clock_samples && role_of(row) != Role::yardstick) {
      by_clock.emplace(row.clock->value, &row);
    }
  }
  if (by_clock.empty()) return {};

  Plot plot{.title = "The clock over time",
            .caption =
                "The rows that held the lowest clocks. Each reading was taken on the device, "
                "around the work that was timed.",
            .x = {"Time (samples, in the order taken)"},
            .y = {"Clock (MHz)"}};
  double last = 1;
  for (const auto& [clock, row] : by_clock) {
    if (plot.series.size() == most_clock_lines) break;
    plot.series.push_back(clock_line(*row));
    last = std::max(last, plot.series.back().points.back().x);
  }
  if (const auto boost = run.devices.at(by_clock.begin()->second->device).spec.clock) {
    const double rated = boost->value / 1e6;
    plot.series.push_back({"Boost clock",
                           Stroke::guide,
                           {{1, rated, to_text(*boost)}, {last, rated, to_text(*boost)}}});
  }
  return {std::move(plot)};
}

}  // namespace headroom::report
