#include <fmt/core.h>

#include <algorithm>

#include "model/format.hpp"
#include "record/races.hpp"
#include "report/html/figure.hpp"
#include "report/html/sections.hpp"
#include "report/sweep_plots.hpp"

namespace headroom::html {
namespace {

constexpr std::size_t most_sweep_figures = 12;
constexpr std::size_t most_points_a_line = 600;
constexpr std::size_t most_bands = 200;

/// Of a long line, the slowest and the fastest of each few points, so that no cliff is lost.
std::vector<PlotPoint> thinned(std::span<const PlotPoint> points) {
  const std::size_t group = 2 * (points.size() / most_points_a_line + 1);
  std::vector<PlotPoint> kept;
  for (; !points.empty(); points = points.subspan(std::min(group, points.size()))) {
    const auto [slowest, fastest] = std::ranges::minmax_element(
        points.first(std::min(group, points.size())), {}, &PlotPoint::rate);
    kept.push_back(*std::min(slowest, fastest));
    if (slowest != fastest) kept.push_back(*std::max(slowest, fastest));
  }
  return kept;
}

std::string tip_of(const PlotPoint& point, const SweepPlot& sweep) {
  const Result& row = *point.row;
  std::string size = row.set;
  if (!row.inspection) {
    size = row.problem.op == Op::custom ? to_text(*row.bytes) : to_text(row.problem.shape);
  }
  std::string tip =
      fmt::format("{}: {} {} in {}", size, rounded(point.rate), sweep.unit, to_text(row.seconds));
  if (row.fraction_of_limit)
    tip += fmt::format("\n{} of its limit", percent(*row.fraction_of_limit));
  if (row.clock) tip += "\n" + to_text(*row.clock);
  if (point.cliff) tip += "\n" + sweep.cliffs[*point.cliff];
  return row.kernel.empty() ? tip : tip + "\n" + row.kernel;
}

/// A band for each run of points in one cliff; each cliff's widest bears its name.
void add_bands(std::span<const PlotPoint> points, const SweepPlot& sweep, Plot& plot) {
  std::vector<std::optional<std::size_t>> widest(sweep.cliffs.size());
  const auto width_of = [&](std::size_t band) {
    return plot.bands[band].to - plot.bands[band].from;
  };
  for (std::size_t i = 0; i < points.size() && plot.bands.size() < most_bands; ++i) {
    const auto cliff = points[i].cliff;
    if (!cliff) continue;
    const double x = sweep.position_of(points[i].size);
    if (i == 0 || points[i - 1].cliff != cliff) plot.bands.push_back({.from = x});
    plot.bands.back().to = x;
    const std::size_t band = plot.bands.size() - 1;
    if (!widest[*cliff] || width_of(band) > width_of(*widest[*cliff])) widest[*cliff] = band;
  }
  for (std::size_t cliff = 0; cliff < widest.size(); ++cliff) {
    if (widest[cliff]) plot.bands[*widest[cliff]].label = sweep.cliffs[cliff];
  }
}

Series limit_line(std::span<const PlotPoint> points, const SweepPlot& sweep) {
  Series limit{"Limit", Stroke::guide};
  for (const auto& [row, size, rate, cliff] : points) {
    if (!(row->fraction_of_limit > 0)) continue;
    const double top = rate / *row->fraction_of_limit;
    limit.points.push_back(
        {sweep.position_of(size), top, fmt::format("{} {}", rounded(top), sweep.unit)});
  }
  return limit;
}

Markup sweep_figure(const SweepPlot& sweep) {
  Plot plot{.x = {sweep.axis, sweep.logarithmic ? Scale::log : Scale::linear}, .y = {sweep.unit}};
  const Result& first = *sweep.lines.front().points.front().row;
  if (sweep.logarithmic && first.problem.op == Op::custom && !first.inspection) {
    plot.x.scale = Scale::log_bytes;
  }
  for (const double size : sweep.stops) plot.x.labels.push_back(fmt::format("{:.0f}", size));
  if (!sweep.stops.empty()) plot.x.title += " (not to scale)";
  bool shows_limit = false;
  for (const PlotLine& line : sweep.lines) {
    const bool is_yardstick = role_of(*line.points.front().row) == Role::yardstick;
    shows_limit = shows_limit || is_yardstick;
    Series series{line.name.empty() ? "Measured" : line.name,
                  is_yardstick ? Stroke::guide : Stroke::curve};
    const auto points = thinned(line.points);
    for (const PlotPoint& point : points) {
      series.points.push_back({sweep.position_of(point.size), point.rate, tip_of(point, sweep)});
    }
    plot.series.push_back(std::move(series));
    add_bands(points, sweep, plot);
  }
  if (!shows_limit) {
    Series limit = limit_line(thinned(sweep.lines.front().points), sweep);
    if (!limit.points.empty()) plot.series.push_back(std::move(limit));
  }
  std::string caption = sweep.cliffs.empty() ? "No cliff was found." : "Shaded:";
  for (const std::string& cliff : sweep.cliffs) caption += " " + cliff + ".";
  return figure("Sweep: " + sweep.title, caption, plot);
}

}  // namespace

Markup sweep_figures(const Run& run) {
  Markup figures;
  for (const SweepPlot& sweep : sweep_plots(run, most_sweep_figures))
    figures += sweep_figure(sweep);
  return figures;
}

}  // namespace headroom::html
