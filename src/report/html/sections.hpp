#pragma once

#include <span>

#include "headroom/run.hpp"
#include "report/html/markup.hpp"

// The parts of the page. Each is empty if the run has no data for it.
namespace headroom::html {

/// A fleet's devices are alike, so the first few stand for all.
inline std::span<const DeviceRecord> shown_devices(const Run& run) {
  constexpr std::size_t most = 4;
  return std::span(run.devices).first(run.devices.size() < most ? run.devices.size() : most);
}

inline bool is_comparison(const Run& run) { return run.command == "compare"; }

/// A sentence that sums up the run.
Markup verdict(const Run& run);
Markup finding_cards(const Run& run);

Markup change_figure(const Run& run);
Markup roofline_figures(const Run& run);
Markup sweep_figures(const Run& run);
Markup gap_figures(const Run& run);
Markup working_set_figures(const Run& run);
Markup clock_figures(const Run& run);

/// Of a traced program: a sentence that sums it up, and titled sections on where its time went.
Markup program_verdict(const Run& run);
Markup program_sections(const Run& run);

/// The lines of users' kernels, each with its counts and findings.
Markup annotated_sources(const Run& run);
/// Of several kernels: each heat, with the fastest first.
Markup ranking_table(const Run& run);

Markup results_table(const Run& run);
Markup device_tables(const Run& run);

}  // namespace headroom::html
