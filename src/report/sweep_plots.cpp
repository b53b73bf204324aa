#include "report/sweep_plots.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "model/text.hpp"
#include "record/sweeps.hpp"
#include "report/labels.hpp"

namespace headroom {
namespace {

constexpr std::size_t fewest_points = 4;
constexpr std::size_t most_lines = 6;

/// For each row, the place in Run::findings of the cliff that it lies in.
using CliffOfRow = std::vector<std::optional<std::size_t>>;

CliffOfRow cliffs_by_row(const Run& run) {
  CliffOfRow cliffs(run.results.size());
  for (std::size_t i = 0; i < run.findings.size(); ++i) {
    if (run.findings[i].id != FindingId::cliff) continue;
    for (const std::size_t row : run.findings[i].results) {
      if (row < cliffs.size()) cliffs[row] = i;
    }
  }
  return cliffs;
}

/// A cliff's causes follow it, and are about the same rows.
std::string cliff_name(const Run& run, std::size_t place) {
  std::vector<std::string> causes;
  for (std::size_t i = place + 1; i < run.findings.size(); ++i) {
    if (run.findings[i].results != run.findings[place].results) break;
    causes.emplace_back(name_of(run.findings[i].id));
  }
  return "cliff: " + (causes.empty() ? "cause unknown" : joined(causes, ", "));
}

std::string plot_title(const Run& run, const Result& row) {
  if (row.inspection) return fmt::format("Kernels, {}", name_of(row.timing.value_or(Timing::cold)));
  Problem kind = row.problem;
  kind.shape.clear();
  std::string title = label_of(kind);
  if (title.empty()) title = "Bandwidth";
  if (row.timing) title += fmt::format(", {}", name_of(*row.timing));
  if (!row.set.empty()) title += ", " + row.set;
  if (run.devices.size() > 1) {
    title += fmt::format(", device {} ({})", row.device, run.devices.at(row.device).name);
  }
  return title;
}

/// Absent where the type, and so the bytes, are unknown.
std::optional<double> rate_of(const Result& row, const SweepPlot& plot) {
  const Shape& shape = row.problem.shape;
  if (!plot.is_in_flops) {
    return row.bytes ? std::optional((*row.bytes / row.seconds).value) : std::nullopt;
  }
  if (row.inspection) return row.flops.value_or(Flops{}).value / row.seconds.value;
  const double flops = 2.0 * static_cast<double>(shape[0]) * static_cast<double>(shape[1]) *
                       static_cast<double>(shape[2]);
  return row.flops.value_or(Flops{flops}).value / row.seconds.value;
}

/// A kernel whose template arguments are swept goes by its name alone.
std::string line_name(const Run& run, const Sweep& sweep) {
  const std::string& first = run.results[sweep.rows.front()].impl;
  if (first == run.results[sweep.rows.back()].impl) return std::string(impl_label(first));
  return first.substr(0, first.find('<'));
}

bool has_one_launch_line(const Run& run) {
  return std::ranges::all_of(run.results, [&](const Result& row) {
    return row.inspection && launch_line_of(row) == launch_line_of(run.results.front());
  });
}

/// "T=float k=4", of a sweep over n.
std::string fixed_variables(const Result& row, const Sweep& sweep) {
  std::vector<std::string> fixed;
  for (const std::string_view word : words_of(row.set)) {
    if (!word.starts_with(sweep.variable + '=')) fixed.emplace_back(word);
  }
  return joined(fixed, " ");
}

void add_line(SweepPlot& plot, std::string name, const Run& run, const Sweep& sweep,
              const CliffOfRow& cliffs) {
  PlotLine line{.name = std::move(name)};
  std::map<std::size_t, std::size_t> places;
  for (const std::size_t index : sweep.rows) {
    const Result& row = run.results[index];
    const auto rate = rate_of(row, plot);
    if (!rate) continue;
    line.points.push_back({&row, static_cast<double>(sweep.size_at(row)), *rate});
    if (!cliffs[index]) continue;
    const auto [place, is_new] = places.try_emplace(*cliffs[index], plot.cliffs.size());
    if (is_new) plot.cliffs.emplace_back(trimmed(line.name + " " + cliff_name(run, place->first)));
    line.points.back().cliff = place->second;
  }
  if (!line.points.empty()) plot.lines.push_back(std::move(line));
}

/// All of the plot's sizes, if a third of them lie on top of their neighbours; else none.
std::vector<double> stops_of(const SweepPlot& plot) {
  constexpr std::size_t most_stops = 40;
  constexpr double overlap = 0.005;
  std::vector<double> sizes;
  for (const PlotLine& line : plot.lines) {
    for (const PlotPoint& point : line.points) sizes.push_back(point.size);
  }
  std::ranges::sort(sizes);
  sizes.erase(std::ranges::unique(sizes).begin(), sizes.end());
  std::size_t hidden = 0;
  for (std::size_t i = 1; i < sizes.size(); ++i) {
    if (sizes[i] - sizes[i - 1] < overlap * std::min(sizes[i], sizes.back() - sizes.front()))
      ++hidden;
  }
  if (sizes.size() > most_stops || 3 * hidden < sizes.size()) sizes.clear();
  return sizes;
}

void choose_scales(SweepPlot& plot) {
  const auto& points = plot.lines.front().points;
  double fastest = 0;
  for (const PlotLine& line : plot.lines) {
    fastest = std::max(fastest, std::ranges::max(line.points, {}, &PlotPoint::rate).rate);
  }
  const bool is_tera = plot.is_in_flops && fastest >= 1e13;
  plot.unit = !plot.is_in_flops ? "GB/s" : is_tera ? "TFLOP/s" : "GFLOP/s";
  for (PlotLine& line : plot.lines) {
    for (PlotPoint& point : line.points) point.rate /= is_tera ? 1e12 : 1e9;
  }
  // On a linear axis, half the points would crowd into this share of it.
  constexpr double crowded = 0.2;
  plot.stops = stops_of(plot);
  plot.logarithmic = plot.stops.empty() && points.front().size > 0 &&
                     points[points.size() / 2].size - points.front().size <
                         crowded * (points.back().size - points.front().size);
}

}  // namespace

double SweepPlot::position_of(double size) const {
  if (stops.empty()) return size;
  return static_cast<double>(std::ranges::lower_bound(stops, size) - stops.begin());
}

std::vector<SweepPlot> sweep_plots(const Run& run, std::size_t most) {
  const CliffOfRow cliffs = cliffs_by_row(run);
  const bool kernels_by_flops = is_known_by_flops(run);
  const bool is_alone = has_one_launch_line(run);
  std::vector<SweepPlot> plots;
  std::map<std::pair<std::string, std::string>, std::size_t> places;
  for (const Sweep& sweep : find_sweeps(run)) {
    if (sweep.rows.size() < fewest_points) continue;
    const Result& row = run.results[sweep.rows.front()];
    // With no rivals, a kernel's curves for the other variables share a plot.
    const std::pair names = is_alone ? std::pair(line_name(run, sweep), sweep.variable)
                                     : std::pair(plot_title(run, row), axis_name(row, sweep));
    std::size_t& place = places.try_emplace(names, plots.size()).first->second;
    if (place < plots.size() && plots[place].lines.size() == most_lines) place = plots.size();
    if (place == plots.size()) {
      plots.push_back({.title = names.first,
                       .axis = names.second,
                       .is_in_flops = kernels_by_flops || row.problem.op == Op::gemm});
    }
    add_line(plots[place], is_alone ? fixed_variables(row, sweep) : line_name(run, sweep), run,
             sweep, cliffs);
  }
  std::erase_if(plots, [](const SweepPlot& plot) { return plot.lines.empty(); });
  std::ranges::stable_partition(plots, [](const SweepPlot& plot) { return !plot.cliffs.empty(); });
  plots.resize(std::min(plots.size(), most));
  for (SweepPlot& plot : plots) choose_scales(plot);
  return plots;
}

}  // namespace headroom
