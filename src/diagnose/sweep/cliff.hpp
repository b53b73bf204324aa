#pragma once

#include <span>
#include <vector>

#include "diagnose/sweep/inquiry.hpp"

namespace headroom::diagnosis {

/// Stretches of one sweep that are told as one. The first loses most, and speaks for them all.
struct Cliff {
  std::vector<Stretch> stretches{};
  Explanation explanation{};
};

/// The `cliff` finding.
Finding describe(const Cliff& cliff, const Sweep& sweep);

/// For each cliff, deepest first: a `cliff`, then a finding for each cause, about the same rows.
std::vector<Finding> sweep_findings(std::span<const Evidence> rows, std::span<const Sweep> sweeps);

/// The row that speaks for each cliff, and so the one to experiment on.
std::vector<std::size_t> feet_of_cliffs(std::span<const Evidence> rows,
                                        std::span<const Sweep> sweeps);

}  // namespace headroom::diagnosis
