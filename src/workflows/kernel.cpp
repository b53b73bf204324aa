#include "workflows/kernel.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "diagnose/diagnose.hpp"
#include "headroom/error.hpp"
#include "inspect/listing.hpp"
#include "inspect/runner.hpp"
#include "inspect/supervisor.hpp"
#include "inspect/worker.hpp"
#include "measure/interrupt.hpp"
#include "measure/stale_ceilings.hpp"
#include "model/text.hpp"
#include "workflows/new_run.hpp"

namespace headroom {
namespace {

using inspect::Candidate;

constexpr std::size_t most_troubles_noted = 10;

std::string gpu_named(const std::optional<std::string>& device) {
  std::string name = device.value_or("cuda");
  if (lowercase(trimmed(name)) != "cpu") return name;
  throw InputError("a CUDA kernel needs a GPU; use --device cuda, or --static --gpu NAME");
}

/// A run with the GPU, and no rows.
Run open_in_child(const std::string& device, const std::function<Run(ChosenDevice)>& describe) {
  Run run;
  const inspect::Ending ending = inspect::run_in_worker(
      [&](const inspect::Watch&, const inspect::SendRun& send) {
        send(describe(choose_device(device)));
      },
      [&](Run described) { run = std::move(described); });
  if (ending.kind == inspect::Ending::Kind::bad_input) throw InputError(ending.reason);
  if (run.devices.empty()) {
    throw UnavailableError(ending.reason + ". --static --gpu NAME shows what compiling alone can");
  }
  return run;
}

/// The same, with its ceilings. Cached ones are measured again if one of `rows` beats them.
Run survey_in_child(const std::string& device, const SessionOptions& options,
                    std::span<const Result> rows = {}) {
  return open_in_child(device, [&](ChosenDevice chosen) {
    Session session("kernel", std::move(chosen), options);
    session.need_ceilings();
    session.recheck_ceilings(rows, 0);
    Outcome outcome = std::move(session).finish();
    if (outcome.failure) std::rethrow_exception(outcome.failure);
    return std::move(outcome.run);
  });
}

std::string launch_text(const Candidate& candidate) {
  const std::string& set = candidate.row.set;
  return fmt::format("{} ({}{}{})", candidate.row.impl, candidate.launch->origin,
                     set.empty() ? "" : ", ", set);
}

/// Notes what went wrong, and diagnoses the rest.
Outcome conclude(Run run, const inspect::Request& request, const inspect::Build& built,
                 std::exception_ptr failure) {
  std::vector<std::string> failures;
  std::vector<std::string> notes;
  for (const Candidate& candidate : std::views::join(built.races)) {
    if (candidate.has_failed()) {
      failures.push_back(launch_text(candidate) + ": " + candidate.trouble);
      notes.push_back("Skipped " + failures.back());
    } else if (candidate.state == Candidate::State::uncountable) {
      notes.push_back(fmt::format("{} is timed but not counted. Of its instrumented copy: {}.",
                                  launch_text(candidate), candidate.trouble));
    }
  }
  for (const Result& row : run.results) {
    const std::string note = fmt::format(
        "The output of {} was not compared with the first launch's: the two were not seen to write "
        "buffers of the same type and length.",
        row.impl);
    if (row.inspection->was_compared == false && std::ranges::count(notes, note) == 0)
      notes.push_back(note);
  }
  if (notes.size() > most_troubles_noted) {
    notes[most_troubles_noted] = fmt::format("And {} more.", notes.size() - most_troubles_noted);
    notes.resize(most_troubles_noted + 1);
  }
  if (std::ranges::count(request.compiler_flags, "-G") +
          std::ranges::count(request.compiler_flags, "-device-debug") >
      0) {
    notes.emplace_back("-G turns optimisation off, so this says little about the real kernel.");
  }
  for (const std::string& macro : built.program.hidden_macros) {
    notes.push_back(fmt::format(
        "{} is also a macro, and --set changes it only in the launch line; use -D for the code.",
        macro));
  }
  std::ranges::move(notes, std::back_inserter(run.notes));
  run.sources = built.sources.files();
  diagnose(run);

  if (!failure && !failures.empty()) {
    // With no row there is no report, and so no other place for them.
    const std::size_t told =
        std::min(failures.size(), run.results.empty() ? most_troubles_noted : 1);
    const std::size_t more = failures.size() - told;
    failures.resize(told);
    failure = std::make_exception_ptr(InputError(
        joined(failures, "\n") + (more == 0 ? "" : fmt::format(" ({} more skipped)", more))));
  }
  return {std::move(run), failure};
}

}  // namespace

Capability capability_of_gpu(const std::optional<std::string>& device) {
  const Run run = open_in_child(gpu_named(device), [](const ChosenDevice& chosen) {
    Run described = new_run("kernel");
    described.devices.push_back(chosen.record);
    return described;
  });
  return *run.devices.front().spec.capability;
}

Outcome inspect_kernels(const inspect::Request& request, const std::optional<std::string>& device,
                        const SessionOptions& options) {
  const std::string name = gpu_named(device);
  Run run = new_run("kernel");
  inspect::Build built;
  std::exception_ptr failure;
  try {
    run = survey_in_child(name, options);
    options.progress("compiling " + request.path, 0, 1);
    built = inspect::build(request, run.devices.front(), inspect::Probes::with);
    const auto open = [&] {
      return inspect::open_runner(choose_device(name).device, built, request);
    };
    inspect::supervise(built.races, open, options.progress, run.results);
    const DeviceRecord& gpu = run.devices.front();
    if (gpu.ceilings_date != run.started &&
        excess_over_ceilings(run.results, 0, gpu) >= clear_excess) {
      Run again = survey_in_child(name, options, run.results);
      run.devices = std::move(again.devices);
      run.notes = std::move(again.notes);
    }
  } catch (const Interrupted&) {
    run.interrupted = true;
    run.notes.emplace_back("Interrupted: only what had finished is here.");
  } catch (const UnavailableError& error) {
    failure = std::current_exception();
    run.interrupted = true;
    run.notes.push_back(fmt::format("Stopped early: {}", error.what()));
  }
  return conclude(std::move(run), request, built, failure);
}

Outcome compile_kernels(const inspect::Request& request, const DeviceRecord& gpu) {
  Run run = new_run("kernel");
  run.devices.push_back(gpu);
  inspect::Build built = inspect::build(request, gpu, inspect::Probes::without);
  if (built.races.empty())
    throw InputError(std::string(trimmed(inspect::kernel_listing(built.program))));
  for (const Candidate& candidate : built.remaining())
    run.results.push_back(built.row_of(candidate));
  return conclude(std::move(run), request, built, nullptr);
}

std::string list_kernels(const inspect::Request& request) {
  // Hopper has the most instructions, so a file for any GPU is likeliest to compile for it.
  const inspect::Nvcc nvcc(inspect::architecture_for({9, 0}), request.compiler_flags);
  return inspect::kernel_listing(inspect::compile_program(request, nvcc));
}

}  // namespace headroom
