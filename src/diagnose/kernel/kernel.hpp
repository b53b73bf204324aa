#pragma once

#include <span>
#include <vector>

#include "diagnose/row.hpp"

// The diagnosis of rows that have an inspection.
namespace headroom::diagnosis {

struct Arithmetic {
  MathUnit unit = MathUnit::fp32;
  Flops flops{};
};

/// The kind of arithmetic that takes a kernel longest. FP64 that only floats feed counts as FP32,
/// since that is what it should cost.
Arithmetic longest_arithmetic(const Result& result, const DeviceRecord& device);

/// Causes with equal `max_speedup` come in the order of the time that they waste.
std::vector<Finding> kernel_findings(const Row& row);

/// For each cliff of a sweep over a variable: a `cliff`, then a finding for each cause.
std::vector<Finding> kernel_cliffs(std::span<const Row> rows, const Sweep& sweep);

}  // namespace headroom::diagnosis
