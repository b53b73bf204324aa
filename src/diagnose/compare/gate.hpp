#pragma once

#include <string>
#include <vector>

#include "diagnose/compare/compare.hpp"
#include "diagnose/compare/matching.hpp"

// Why a gate between two runs fails. Each reason is a clause that can stand alone.
namespace headroom::diagnosis {

ProgramTotals totals_of(const Run& traced);

/// What went wrong in either run, whatever it is compared with.
std::vector<std::string> faults_of_runs(const Run& before, const Run& after);

/// What the second run does not show to be as good as the first. Its rows have their comparisons.
std::vector<std::string> faults_of_change(const Run& before, const Run& after,
                                          const Matching& matching, const Gate& gate);

/// "The row at 4096 is missing, as are 2 more".
std::string first_and_count(const std::string& clause, std::size_t count);

}  // namespace headroom::diagnosis
