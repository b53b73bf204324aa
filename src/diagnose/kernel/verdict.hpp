#pragma once

#include <optional>
#include <span>

#include "diagnose/kernel/causes.hpp"

namespace headroom::diagnosis {

/// For a kernel that goes over the same data again and again.
std::optional<Finding> repeats_on_cache(const Load& load);

/// What is left to say of a kernel that is short of its limit, given its other findings.
std::optional<Cause> shortfall(const Load& load, std::span<const Finding> others);

/// The usual faults that the counts clear, or show to cost too little, each with its figure.
std::vector<std::string> cleared_faults(const Load& load, std::span<const Finding> found);

}  // namespace headroom::diagnosis
