#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "measure/ceilings_cache.hpp"
#include "measure/job.hpp"
#include "measure/progress.hpp"
#include "workflows/device_choice.hpp"

namespace headroom {

struct SessionOptions {
  std::optional<CeilingsCache> cache{};
  bool refresh = false;  ///< Measure the ceilings even if they are cached.
  Progress progress = no_progress;
  WallClock wall = WallClock::steady();
  /// Gets each of the device's warnings as the long work starts. They are in the run's notes too.
  std::function<void(const std::string&)> warn = [](const std::string&) {};
  /// Gets the finished rows of a long sweep now and then, in case the process is killed.
  std::function<void(const Run&)> checkpoint{};
  std::string how_to_refresh = "--refresh";
  bool recheck = true;  ///< Measure the ceilings again if a result clearly beats the cached ones.
};

/// A run, and the headroom::Error that kept it from being whole, if any. Finished rows are kept.
struct Outcome {
  Run run{};
  std::exception_ptr failure{};
};

using JobOfRow = std::function<Job(std::size_t row)>;
inline constexpr Seconds usual_experiment_time{5.0};

/// One command's measurements on one device. After a signal (see InterruptGuard) each step returns
/// at once, and the run is marked as interrupted.
class Session {
 public:
  Session(std::string command, ChosenDevice chosen, SessionOptions options);

  const DeviceRecord& device() const { return run_.devices.front(); }
  Bytes free_memory() const { return device_->free_memory(); }

  /// Takes the ceilings from the cache or the chosen record, or else measures and caches them.
  void need_ceilings() { find_ceilings(IfBusy::probe); }

  /// Measures cached ceilings again if one of the rows of device `index` clearly beats them.
  void recheck_ceilings(std::span<const Result> rows, std::size_t index);

  /// Races each job, then tests the causes that the diagnosis suspects. A job that the device
  /// refuses is skipped and noted; a device that fails ends the sweep.
  void sweep(std::span<const Job> jobs, Seconds for_experiments);

  /// Makes the experiments that the diagnosis of `run` wants for rows of device `index`, and starts
  /// none after `budget`. `job_of` gives the job that would measure a row again.
  void run_experiments(Run& run, std::size_t index, Seconds budget, const JobOfRow& job_of);

  /// Diagnoses the run and hands it over.
  Outcome finish() &&;

 private:
  /// Disturbed ceilings judge no row and are not cached, so they are worth their time only to show.
  enum class IfBusy { probe, go_without };

  void find_ceilings(IfBusy if_busy);
  bool load_ceilings();
  std::shared_ptr<void> wait_for_turn();
  void measure_and_cache_ceilings();
  void race(std::span<const Job> jobs);
  bool add_rows(const Job& job, std::size_t index);
  void checkpoint_if_due();
  bool try_experiment(Result& row, const Job& job, ExperimentKind kind, const Shape& shape);
  void attempt(const std::function<void()>& step);
  void note(std::string text);

  std::unique_ptr<Device> device_;
  SessionOptions options_;
  Sampler sampler_;
  std::vector<std::string> warnings_;
  Run run_;
  bool came_with_ceilings_ = false;
  bool has_ceilings_ = false;
  bool has_probed_ = false;
  Seconds next_checkpoint_;
  std::vector<Job> job_of_row_;
  std::vector<std::string> refusals_;
  bool refused_users_choice_ = false;
  std::exception_ptr failure_;
};

}  // namespace headroom
