#pragma once

#include <string>

#include "headroom/run.hpp"
#include "report/table.hpp"

namespace headroom {

/// What is compared: a row's time, or its bare rate.
std::string figure_text(const Result& row);
std::string baseline_text(const Comparison& comparison);

/// For the run that `compare_pair` gives.
std::string pair_report(const Run& run, const Terminal& terminal);

/// For the run that `compare_fleet` gives.
std::string fleet_report(const Run& run, const Terminal& terminal);

}  // namespace headroom
