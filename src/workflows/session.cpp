#include "workflows/session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <new>
#include <set>
#include <utility>

#include "diagnose/diagnose.hpp"
#include "headroom/error.hpp"
#include "measure/ceilings.hpp"
#include "measure/interrupt.hpp"
#include "measure/stale_ceilings.hpp"
#include "model/text.hpp"
#include "record/roofs.hpp"
#include "report/labels.hpp"
#include "workflows/new_run.hpp"

namespace headroom {
namespace {

// Checkpoints get rarer as the run grows, so that they stay a small part of its time.
constexpr Seconds least_between_checkpoints{5.0};
constexpr double checkpoints_share = 0.02;

constexpr std::size_t most_refusals_noted = 10;

// Probing takes some seconds, so by now the other process has been stopped, or many are queueing.
constexpr Seconds longest_wait_for_turn{30.0};

void copy_ceilings(const DeviceRecord& from, DeviceRecord& to) {
  to.ceilings = from.ceilings;
  to.probes = from.probes;
  to.ceilings_date = from.ceilings_date;
}

}  // namespace

Session::Session(std::string command, ChosenDevice chosen, SessionOptions options)
    : device_(std::move(chosen.device)),
      options_(std::move(options)),
      sampler_(*device_, options_.wall),
      warnings_(device_->warnings()),
      run_(new_run(std::move(command))),
      next_checkpoint_(sampler_.now() + least_between_checkpoints) {
  // Those from a busy device are worth keeping only while it stays busy.
  came_with_ceilings_ = !options_.refresh && !chosen.record.probes.empty() &&
                        (!chosen.record.busy || !warnings_.empty());
  chosen.record.busy = !warnings_.empty();
  run_.devices.push_back(std::move(chosen.record));
  run_.notes = std::move(chosen.notes);
  for (const std::string& warning : warnings_) note(warning);
}

void Session::note(std::string text) {
  if (std::ranges::count(run_.notes, text) == 0) run_.notes.push_back(std::move(text));
}

void Session::attempt(const std::function<void()>& step) {
  if (run_.interrupted) return;
  try {
    step();
  } catch (const Interrupted&) {
    run_.interrupted = true;
    note("Interrupted: only what had finished is here.");
  } catch (const UnavailableError& error) {
    failure_ = std::current_exception();
    run_.interrupted = true;
    note(fmt::format("Stopped early: {}", error.what()));
  }
}

bool Session::load_ceilings() {
  if (options_.refresh || !options_.cache) return false;
  const std::optional<Run> cached = options_.cache->load(device(), run_.version);
  if (cached) copy_ceilings(cached->devices.front(), run_.devices.front());
  return cached.has_value();
}

std::shared_ptr<void> Session::wait_for_turn() {
  const Seconds deadline = sampler_.now() + longest_wait_for_turn;
  for (;;) {
    std::shared_ptr<void> turn = options_.cache->try_turn(device());
    if (turn || sampler_.now() > deadline) return turn;
    options_.progress("waiting for another Headroom to measure its ceilings", 0, 1);
    options_.wall.wait(Seconds{0.05});
    throw_if_interrupted();
  }
}

void Session::measure_and_cache_ceilings() {
  const std::shared_ptr<void> turn = options_.cache ? wait_for_turn() : nullptr;
  if (load_ceilings()) return;  // The process that went first has left them.

  MeasuredCeilings measured = measure_ceilings(sampler_, device().peaks, options_.progress);
  if (measured.probes.empty() && !measured.failures.empty()) {
    throw UnavailableError(measured.failures.front());
  }
  has_probed_ = true;
  DeviceRecord& record = run_.devices.front();
  record.ceilings = std::move(measured.ceilings);
  record.probes = std::move(measured.probes);
  record.ceilings_date = run_.started;
  for (const std::string& failure : measured.failures) note(failure);
  if (measured.is_disturbed || (options_.cache && !turn)) {
    record.busy = true;
    return note(has_disturbed_ceilings(record)
                    ? "Other work disturbed the probes, so the ceilings may be low. They were not "
                      "cached, and no row is judged against them."
                    : "Other work was running during the probes, so the ceilings were not cached.");
  }
  if (!options_.cache || !measured.failures.empty()) return;
  try {
    options_.cache->store({.command = "ceilings",
                           .version = run_.version,
                           .started = run_.started,
                           .devices = run_.devices});
  } catch (const InputError& error) {
    note(fmt::format("The ceilings were not cached: {}", error.what()));
  }
}

void Session::find_ceilings(IfBusy if_busy) {
  if (std::exchange(has_ceilings_, true)) return;
  for (const std::string& warning : warnings_) options_.warn(warning);
  attempt([&] {
    if (load_ceilings() || came_with_ceilings_) return;
    if (if_busy == IfBusy::go_without && !options_.refresh && !warnings_.empty() &&
        device_->share_taken_by_others() > noticeable_share) {
      return note(
          "Other work would disturb the probes, so the ceilings were not measured. Limits come "
          "only from peaks, and from plain reads and copies.");
    }
    measure_and_cache_ceilings();
  });
}

void Session::recheck_ceilings(std::span<const Result> rows, std::size_t index) {
  if (has_probed_ || !options_.recheck) return;
  const double excess = excess_over_ceilings(rows, index, device());
  if (excess < clear_excess) return;
  attempt([&] {
    const DeviceRecord beaten = device();
    if (options_.cache) options_.cache->discard(device(), run_.version);
    measure_and_cache_ceilings();
    note("A result beat the cached ceilings, so they were measured again.");
    if (device().busy && excess_over_ceilings(rows, index, device()) > excess) {
      copy_ceilings(beaten, run_.devices.front());
    }
  });
}

bool Session::add_rows(const Job& job, std::size_t index) {
  try {
    JobOutcome outcome = run_job(sampler_, job, index);
    for (std::string& text : outcome.notes) note(std::move(text));
    for (Result& row : outcome.rows) {
      run_.results.push_back(std::move(row));
      job_of_row_.push_back(job);
    }
    return !outcome.rows.empty();
  } catch (const InputError& error) {
    refusals_.push_back(label_of(job.problem) + ": " + error.what());
  } catch (const std::bad_alloc&) {
    refusals_.push_back(label_of(job.problem) + ": out of memory; choose a smaller size");
  }
  refused_users_choice_ |= job.set.empty();
  if (refusals_.size() <= most_refusals_noted) note("Skipped " + refusals_.back());
  return false;
}

void Session::checkpoint_if_due() {
  const Seconds start = sampler_.now();
  if (!options_.checkpoint || run_.results.empty() || start < next_checkpoint_) return;
  Run so_far = run_;
  so_far.interrupted = true;
  diagnose(so_far);
  options_.checkpoint(so_far);
  const Seconds end = sampler_.now();
  next_checkpoint_ = end + std::max(least_between_checkpoints, (end - start) / checkpoints_share);
}

void Session::race(std::span<const Job> jobs) {
  const std::size_t earlier_notes = run_.notes.size();
  for (std::size_t i = 0; i < jobs.size() && !run_.interrupted; ++i) {
    checkpoint_if_due();
    options_.progress(label_of(jobs[i].problem), i, jobs.size());
    // A set of GEMMs would otherwise start on the low clock that the last one left.
    if (i > 0 && jobs[i].problem.op == Op::gemm && jobs[i].set != jobs[i - 1].set)
      sampler_.cool_down();
    // The ceilings take seconds, so they wait until one job has shown that the request is sound.
    if (add_rows(jobs[i], i)) find_ceilings(IfBusy::go_without);
  }
  if (!run_.results.empty() || !refusals_.empty()) return;
  const std::vector<std::string> reasons(run_.notes.begin() + std::ptrdiff_t(earlier_notes),
                                         run_.notes.end());
  throw UnavailableError(fmt::format(
      "nothing to time on {}: {}", device().name,
      reasons.empty()
          ? fmt::format("{} has no {} for it; leave out --impl", joined(jobs.front().impls, " or "),
                        name_of(jobs.front().problem.op))
          : joined(reasons, " ")));
}

bool Session::try_experiment(Result& row, const Job& job, ExperimentKind kind, const Shape& shape) {
  try {
    std::optional<Experiment> experiment = run_experiment(sampler_, job, row, kind, shape);
    if (experiment) row.experiments.push_back(*experiment);
    return experiment.has_value();
  } catch (const InputError& error) {
    note(fmt::format("No {} experiment on {}: {}", name_of(kind), label_of(row.problem),
                     error.what()));
    return false;
  }
}

void Session::run_experiments(Run& run, std::size_t index, Seconds budget, const JobOfRow& job_of) {
  const Seconds deadline = sampler_.now() + budget;
  // An experiment that gave no answer is wanted again, and must not be run again.
  std::set<std::pair<std::size_t, ExperimentKind>> tried;
  attempt([&] {
    for (bool answered = true; std::exchange(answered, false);) {
      diagnose(run);
      const std::vector<WantedExperiment> wanted = wanted_experiments(run);
      for (std::size_t i = 0; i < wanted.size(); ++i) {
        const auto& [place, kind, shape] = wanted[i];
        Result& row = run.results.at(place);
        if (row.device != index || !tried.emplace(place, kind).second) continue;
        if (sampler_.now() > deadline) {
          return note(
              "Some suspected causes were not tested, to save time; bench a shape alone to "
              "test its own.");
        }
        options_.progress(fmt::format("{} experiment on {}", name_of(kind), label_of(row.problem)),
                          i, wanted.size());
        answered |= try_experiment(row, job_of(place), kind, shape);
      }
    }
  });
}

void Session::sweep(std::span<const Job> jobs, Seconds for_experiments) {
  attempt([&] { race(jobs); });
  recheck_ceilings(run_.results, 0);
  run_experiments(run_, 0, for_experiments, [this](std::size_t row) { return job_of_row_[row]; });
}

Outcome Session::finish() && {
  diagnose(run_);
  if (!has_probed_ && !device().ceilings_date.empty()) {
    note(fmt::format("The ceilings date from {}; {} measures them again.", device().ceilings_date,
                     options_.how_to_refresh));
  }
  if (refusals_.size() > most_refusals_noted) {
    note(fmt::format("Skipped {} more.", refusals_.size() - most_refusals_noted));
  }
  // A suite's largest shapes need a large device, which is no fault of the user's.
  if (!failure_ && !refusals_.empty() && (refused_users_choice_ || run_.results.empty())) {
    const std::size_t more = refusals_.size() - 1;
    failure_ = std::make_exception_ptr(
        InputError(refusals_.front() + (more == 0 ? "" : fmt::format(" ({} more skipped)", more))));
  }
  return {std::move(run_), failure_};
}

}  // namespace headroom
