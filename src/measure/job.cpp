#include "measure/job.hpp"

#include <algorithm>
#include <utility>

#include "measure/interrupt.hpp"
#include "model/statistics.hpp"

namespace headroom {
namespace {

void keep_wanted(std::vector<Contender>& contenders, const std::vector<std::string>& impls) {
  if (impls.empty()) return;
  const auto is_named = [&](const Contender& c) { return std::ranges::count(impls, c.impl) > 0; };
  if (std::ranges::none_of(contenders, is_named)) contenders.clear();
  std::erase_if(contenders, [&](const Contender& c) {
    return !is_named(c) && c.impl != impl::read && c.impl != impl::copy;
  });
}

/// A row without its times. The variant has run once, so it is warm.
Result verified_row(Sampler& sampler, const Job& job, const Contender& contender,
                    const Variant& variant) {
  Result row{.problem = job.problem,
             .impl = contender.impl,
             .timing = job.plan.timing,
             .set = job.set,
             .flops = contender.work.flops,
             .bytes = contender.work.bytes(),
             .kernel = variant.kernel,
             .tiling = variant.tiling};
  if (contender.verify) {
    throw_if_interrupted();
    const Verification verification = contender.verify(variant.launch);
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
}

JobOutcome run_job(Sampler& sampler, const Job& job, std::size_t first) {
  Device& device = sampler.device();
  Race race = device.prepare(job.problem, job.options);
  keep_wanted(race.contenders, job.impls);

  std::vector<Result> rows;
  std::vector<Launch> launches;
  for (const Contender& contender : race.contenders) {
    const Variant& fastest = sampler.pick_fastest(contender.variants, job.plan);
    rows.push_back(verified_row(sampler, job, contender, fastest));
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
  if (kind == ExperimentKind::padded) job.problem.shape = shape;
  if (kind == ExperimentKind::zeros) job.problem.fill = Fill::zeros;
  job.plan.blocks = 1;

  const Race race = sampler.device().prepare(job.problem, job.options);
  const auto contender = std::ranges::find(race.contenders, row.impl, &Contender::impl);
  if (contender == race.contenders.end()) return std::nullopt;
  std::vector<Variant> variants = contender->variants;
  if (kind == ExperimentKind::other_algorithm) {
    if (!contender->other_algorithms) return std::nullopt;
    variants = contender->other_algorithms();
    if (variants.empty()) return std::nullopt;
  }

  const Variant& fastest = sampler.pick_fastest(variants, job.plan);
  Result again = verified_row(sampler, job, *contender, fastest);
  if (!again.verified.value_or(true)) return std::nullopt;
  record_samples(again, kind == ExperimentKind::burst
                            ? sampler.bursts(fastest.launch)
                            : sampler.race({&fastest.launch, 1}, job.plan).front());
  record_trace(again, sampler.device(), fastest.launch);
  return Experiment{.kind = kind,
                    .shape = job.problem.shape,
                    .seconds = again.seconds,
                    .clock = again.clock,
                    .kernel = again.kernel};
}

}  // namespace headroom
