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
  /// The caller's own, on its own data. They take the place of the device's, but for a yardstick.
  std::vector<Race::Candidate> candidates{};
  bool with_rivals = false;  ///< The device's candidates race beside the caller's.
};

struct JobOutcome {
  std::vector<Result> rows{};  ///< One for each candidate; none if no wanted one is present.
  std::vector<std::string> notes{};
};

/// Gives a row its times, clocks and power, and says whether the GPU waited for the host.
void record_samples(Result& row, const Series& series);

/// Picks each candidate's fastest variant, verifies it, and races them. See Sampler::race.
JobOutcome run_job(Sampler& sampler, const Job& job, std::size_t first = 0);

/// Measures `row`, which `job` gave, again with one thing changed; `shape` is the padded one.
/// Absent if the implementation has nothing to try, or if what it tried was wrong or host-bound.
/// Throws InputError if the device refuses the job, or says why the implementation is absent.
std::optional<Experiment> run_experiment(Sampler& sampler, Job job, const Result& row,
                                         ExperimentKind kind, const Shape& shape);

/// The time of the device's fastest yardstick for `work`, alone. Absent if the work moves no bytes,
/// or if there is no room for them.
std::optional<Seconds> time_yardstick(Sampler& sampler, const Work& work, Timing timing);

}  // namespace headroom
