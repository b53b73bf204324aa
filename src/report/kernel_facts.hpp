#pragma once

#include <string>
#include <vector>

#include "headroom/run.hpp"
#include "record/races.hpp"

// What there is to say of a user's kernels, for the terminal and for the page alike.
namespace headroom {

/// Whether `headroom kernel` made the run. The functions below are only for such runs.
bool has_kernels(const Run& run);

/// Whether the kernels were only compiled.
inline bool is_static(const Result& row) { return !(row.seconds > Seconds{0}); }

/// Neighbouring rows with the same variables, as their launch lines were written.
std::vector<RaceRows> heats_of(const Run& run);

/// The fastest first; but those whose output differs from the first line's come last.
std::vector<const Result*> ranked(RaceRows heat);

/// "3.20x": its speed beside the first line's. Empty where they are not rivals.
std::string speed_in(RaceRows heat, const Result& row);

/// "flip, n=1024; tile.cu:8; up to 1.90x faster". A lone row goes without `whose`.
std::string caption_of(const Run& run, const Finding& finding, const std::string& whose);

/// A sentence or two that sum up the run.
std::string kernel_verdict(const Run& run);

struct Fact {
  std::string label{};
  std::string text{};
};

/// The row's time, its place on the roofline, its launch and its resources.
std::vector<Fact> facts_of(const Run& run, const Result& row);

/// What compiling shows, as the cells of a table. Each is empty if it is unknown or none.
struct ResourceCells {
  std::string registers{}, shared{}, local{}, spills{}, fp64{}, occupancy{}, waves{};
};
ResourceCells resources_of(const Result& row);

}  // namespace headroom
