#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "headroom/run.hpp"

// What to draw of a run's sweeps, for the terminal and for the page alike. It refers to the run.
namespace headroom {

struct PlotPoint {
  const Result* row = nullptr;
  double size = 0;
  double rate = 0;                     ///< In the plot's unit.
  std::optional<std::size_t> cliff{};  ///< Index into SweepPlot::cliffs.
};

struct PlotLine {
  std::string name{};
  std::vector<PlotPoint> points{};  ///< Smallest size first.
};

/// Rivals over the same sizes.
struct SweepPlot {
  std::string title{};
  std::string axis{};
  std::string unit{};
  bool is_in_flops = false;
  bool logarithmic = false;  ///< The sizes grow by factors, not by steps.
  /// Sizes such as 4095, 4096 and 4097 would overlap on any scale. They are then spaced evenly, and
  /// this has them all in order.
  std::vector<double> stops{};
  std::vector<PlotLine> lines{};
  std::vector<std::string> cliffs{};  ///< "cuBLAS cliff: unaligned, kernel-switch".

  /// Where a size lies along the axis: at itself, or at its place among the stops.
  double position_of(double size) const;
};

/// At most `most` plots, those with cliffs first. A sweep too short to have a shape is left out.
std::vector<SweepPlot> sweep_plots(const Run& run, std::size_t most);

}  // namespace headroom
