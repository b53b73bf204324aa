#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "measure/sampler.hpp"

namespace headroom {

/// One problem to race, and how.
struct Job {
  Problem problem{};
  SamplingPlan plan{};
  RaceOptions options{};
  std::vector<std::string> impls{};  ///< Empty for all. A yardstick runs beside any that are named.
  std::string set{};
};

struct JobOutcome {
  std::vector<Result> rows{};  ///< One for each contender; none if no wanted one is present.
  std::vector<std::string> notes{};
};

/// Gives a row its times, clocks and power.
void record_samples(Result& row, const Series& series);

/// Picks each contender's fastest variant, verifies it, and races them. See Sampler::race.
JobOutcome run_job(Sampler& sampler, const Job& job, std::size_t first = 0);

/// Measures `row`, which `job` gave, again with one thing changed; `shape` is the padded one.
/// Absent if the implementation has nothing to try, or if what it tried was wrong.
std::optional<Experiment> run_experiment(Sampler& sampler, Job job, const Result& row,
                                         ExperimentKind kind, const Shape& shape);

}  // namespace headroom
