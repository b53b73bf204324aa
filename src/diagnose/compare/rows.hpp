#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "headroom/run.hpp"

// What the two kinds of comparison ask of a row.
namespace headroom::diagnosis {

/// Whether its bytes or operations stand in for a shape.
bool is_sized_by_its_work(const Result& row);

/// "The cublas f16 nn gemm at 4096x4096x4096".
std::string row_text(const Result& row);

/// How many standard deviations chance seldom gives, in any of so many comparisons.
double deviations_beyond_chance(std::size_t comparisons);

/// How far the samples leave the median in doubt, as a share of it. Absent with too few samples.
std::optional<double> doubt_of(const Result& row, DeviceKind kind, std::size_t comparisons);

/// How far the same code's time moves from one process to the next, which no sample shows.
double drift_of(Seconds time, DeviceKind kind);

/// Allows for the rounding in a ratio of two times, so that 5% slower fails a gate of 5%.
bool fails_gate(double slowdown, std::optional<double> gate);

}  // namespace headroom::diagnosis
