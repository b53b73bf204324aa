#include "measure/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "headroom/error.hpp"
#include "measure/interrupt.hpp"
#include "model/format.hpp"
#include "model/statistics.hpp"
#include "model/work.hpp"

namespace headroom {
namespace {

void keep_wanted(std::vector<Race::Candidate>& candidates, const std::vector<std::string>& impls) {
  if (impls.empty()) return;
  const auto is_named = [&](const Race::Candidate& c) {
    return std::ranges::count(impls, c.impl) > 0;
  };
  if (std::ranges::none_of(candidates, is_named)) candidates.clear();
  std::erase_if(candidates, [&](const Race::Candidate& c) {
    return !is_named(c) && c.impl != impl::read && c.impl != impl::copy;
  });
}

// Devices check too, but only this is in floating point, where no product of sizes overflows.
void require_room(const Device& device, const Work& work) {
  const Bytes free = device.free_memory();
  if (work.bytes() <= free) return;
  throw InputError(fmt::format("it needs {} of memory, but {} is free; choose a smaller size",
                               to_text(work.bytes()), to_text(free)));
}

Race race_of(Device& device, const Job& job) {
  const Work work = work_of(job.problem).value_or(Work{});
  const bool has_own = !job.candidates.empty();
  const bool wants_rivals = !has_own || job.with_rivals;
  const Op op = job.problem.op;
  Race race;
  try {
    if (wants_rivals && op == Op::permute &&
        (job.problem.order.empty() || job.problem.batch != 1)) {
      throw InputError("a permute needs an order, such as 0,2,1,3, with any batch as an axis");
    }
    if (wants_rivals || op == Op::gemv || op == Op::transpose || op == Op::permute) {
      require_room(device, work);
      race =
          wants_rivals ? device.prepare(job.problem, job.options) : Race{{device.yardstick(work)}};
    }
  } catch (const InputError& error) {
    if (!has_own) throw;
    race.notes.push_back(fmt::format("No {} ran beside it: {}.",
                                     wants_rivals ? "rival" : "plain read or copy", error.what()));
  }
  race.candidates.insert(race.candidates.begin(), job.candidates.begin(), job.candidates.end());
  return race;
}

/// A row without its times. The variant has run once, so it is warm.
Result verified_row(Sampler& sampler, const Job& job, const Race::Candidate& candidate,
                    const Variant& variant) {
  Result row{.problem = job.problem,
             .impl = candidate.impl,
             .timing = job.plan.timing,
             .set = job.set,
             .flops = candidate.work.flops,
             .bytes = candidate.work.bytes(),
             .kernel = variant.kernel,
             .tiling = variant.tiling,
             .math_unit = variant.math_unit};
  if (candidate.verify) {
    throw_if_interrupted();
    const Verification verification = candidate.verify(variant.launch);
    row.verified = verification.passed;
    row.error = verification.error;
  } else {
    sampler.warm_up(variant.launch);
  }
  return row;
}

// Only a GEMM's findings need the library's own kernel name and grid.
void record_trace(Result& row, Device& device, const Launch& launch) {
  if (row.problem.op != Op::gemm) return;
  if (auto traced = device.trace(launch)) {
    // A variant that knows its tiling is ours, and its name says more than the symbol does.
    if (!row.tiling) row.kernel = std::move(traced->name);
    row.launch = traced->launch;
  }
}

}  // namespace

void record_samples(Result& row, const Series& series) {
  row.origin = Origin::measured;
  row.samples = series.times();
  row.seconds = median(row.samples);
  row.clocks = series.clocks();
  if (!row.clocks.empty()) row.clock = median(row.clocks);
  row.power = series.power;
  row.host_bound = series.host_bound;
  row.host_seconds = series.host_seconds;
  row.gpu_seconds = series.gpu_seconds;
}

JobOutcome run_job(Sampler& sampler, const Job& job, std::size_t first) {
  Device& device = sampler.device();
  Race race = race_of(device, job);
  keep_wanted(race.candidates, job.impls);

  std::vector<Result> rows;
  std::vector<Launch> launches;
  for (const Race::Candidate& candidate : race.candidates) {
    const Variant& fastest = sampler.pick_fastest(candidate.variants, job.plan);
    rows.push_back(verified_row(sampler, job, candidate, fastest));
    launches.push_back(fastest.launch);
  }

  std::vector<Series> series = sampler.race(launches, job.plan, first);
  if (job.problem.op == Op::gemm && job.plan.timing != Timing::sustained) {
    const PowerState shared = device.power_state();  // A reading is too slow to tell rivals apart.
    for (Series& one : series) one.power = shared;
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    record_samples(rows[i], series[i]);
    record_trace(rows[i], device, launches[i]);
  }
  return {std::move(rows), std::move(race.notes)};
}

std::optional<Experiment> run_experiment(Sampler& sampler, Job job, const Result& row,
                                         ExperimentKind kind, const Shape& shape) {
  // The shape and the data of a caller's candidate are fixed.
  if (std::ranges::count(job.candidates, row.impl, &Race::Candidate::impl) == 0) {
    job.candidates.clear();
  } else if (kind != ExperimentKind::burst) {
    return std::nullopt;
  }
  if (kind == ExperimentKind::padded) {
    job.problem.shape = shape;
    job.problem.strides.clear();
  }
  if (kind == ExperimentKind::zeros) job.problem.fill = Fill::zeros;
  job.plan.blocks = 1;

  const Race race = race_of(sampler.device(), job);
  const auto candidate = std::ranges::find(race.candidates, row.impl, &Race::Candidate::impl);
  if (candidate == race.candidates.end()) {
    if (race.notes.empty()) return std::nullopt;
    throw InputError(race.notes.back());
  }
  std::vector<Variant> variants = candidate->variants;
  if (kind == ExperimentKind::other_algorithm) {
    if (!candidate->other_algorithms) return std::nullopt;
    variants = candidate->other_algorithms();
    if (variants.empty()) return std::nullopt;
  }

  const Variant& fastest = sampler.pick_fastest(variants, job.plan);
  Result again = verified_row(sampler, job, *candidate, fastest);
  if (!again.verified.value_or(true)) return std::nullopt;
  record_samples(again, kind == ExperimentKind::burst
                            ? sampler.bursts(fastest.launch)
                            : sampler.race({&fastest.launch, 1}, job.plan).front());
  if (again.host_bound) return std::nullopt;
  record_trace(again, sampler.device(), fastest.launch);
  return Experiment{.kind = kind,
                    .shape = job.problem.shape,
                    .seconds = again.seconds,
                    .clock = again.clock,
                    .kernel = again.kernel};
}

std::optional<Seconds> time_yardstick(Sampler& sampler, const Work& work, Timing timing) {
  constexpr double usable_share = 0.9;
  Device& device = sampler.device();
  if (work.bytes() < Bytes{1} || work.bytes() > usable_share * device.free_memory()) {
    return std::nullopt;
  }
  const SamplingPlan plan{.timing = timing == Timing::cold ? timing : Timing::hot,
                          .rule = {.budget = Seconds{0.01}}};
  const Race::Candidate yardstick = device.yardstick(work);
  const Launch& fastest = sampler.pick_fastest(yardstick.variants, plan).launch;
  const Series series = sampler.race({&fastest, 1}, plan).front();
  return series.gpu_seconds.value_or(median(series.times()));
}

}  // namespace headroom
