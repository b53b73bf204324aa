#include "measure/ceilings.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "headroom/error.hpp"
#include "model/roofline.hpp"
#include "model/statistics.hpp"
#include "record/roofs.hpp"

namespace headroom {
namespace {

constexpr int most_passes = 3;
constexpr Seconds time_for_passes{5.0};  // After this, only disturbed probes run again.
constexpr Seconds time_for_retries{10.0};

std::string target_name(const Probe& probe) {
  return std::visit(
      []<class Target>(Target target) {
        if constexpr (std::is_enum_v<Target>) {
          return std::string(name_of(target));
        } else {
          return std::string("read_curve");
        }
      },
      probe.target);
}

// Other programs take a CPU for a second or so at a time, which is longer than a probe lasts. So
// its ceilings are visited several times, with the other probes in between.
int passes_for(const Probe& probe, DeviceKind kind) {
  return kind == DeviceKind::cpu && !std::holds_alternative<ReadCurve>(probe.target) ? most_passes
                                                                                     : 1;
}

SamplingPlan plan_for(const Probe& probe, DeviceKind kind) {
  SamplingPlan plan = default_plan(kind, probe.timing);
  plan.blocks = 1;
  plan.looks_for_host_waits = false;
  plan.rule.budget = plan.rule.budget / passes_for(probe, kind);
  plan.rule.patience = plan.rule.patience / passes_for(probe, kind);
  // A curve has dozens of points, and none of them is a limit.
  if (std::holds_alternative<ReadCurve>(probe.target)) {
    plan.rule.budget = Seconds{0.01};
    plan.rule.patience = Seconds{0.06};
  }
  return plan;
}

// Interference only ever slows a probe, so a ceiling comes from the fast end of its samples, short
// of the very fastest, which may be luck. A wait and a settled rate should be typical instead.
Sample telling_sample(std::vector<Sample> samples, const Probe& probe) {
  const bool typical =
      probe.timing == Timing::sustained || std::holds_alternative<Delay>(probe.target);
  std::ranges::sort(samples, {}, [](const Sample& sample) { return sample.seconds.value; });
  return samples.at(samples.size() / (typical ? 2 : 10));
}

ProbeReading read_probe(Sampler& sampler, const Probe& probe, const SamplingPlan& plan) {
  const ProbeKernels kernels = probe.prepare();
  const Variant& fastest = sampler.pick_fastest(kernels.variants, plan);
  sampler.warm_up(fastest.launch);
  const Series series = sampler.race({&fastest.launch, 1}, plan).front();
  const Sample sample = telling_sample(series.samples, probe);
  const double rate = kernels.amount / sample.seconds.value;
  return {.ceiling = target_name(probe),
          .condition = probe.condition,
          .kernel = fastest.kernel,
          .value = std::holds_alternative<Delay>(probe.target) ? 1 / rate : rate,
          .spread = statistics_of(values_of(series.times())).spread,
          .clock = sample.clock,
          .working_set = kernels.working_set};
}

bool is_better(const ProbeReading& a, const ProbeReading& b, const Probe& probe) {
  return std::holds_alternative<Delay>(probe.target) ? a.value < b.value : a.value > b.value;
}

// Where several probes aim at one ceiling, the best stands.
void raise_ceiling(Ceilings& ceilings, const Probe& probe, const ProbeReading& reading) {
  if (const auto* unit = std::get_if<MathUnit>(&probe.target)) {
    ClockedRate& best = ceilings.math[*unit];
    if (reading.value > best.rate.value) best = {FlopRate{reading.value}, reading.clock};
  } else if (const auto* path = std::get_if<DataPath>(&probe.target)) {
    Bandwidth& best = ceilings.bandwidth[*path];
    best = std::max(best, Bandwidth{reading.value});
  } else if (const auto* delay = std::get_if<Delay>(&probe.target)) {
    Seconds& best = ceilings.delay.try_emplace(*delay, reading.value).first->second;
    best = std::min(best, Seconds{reading.value});
  }
}

// Work that shares a GPU's SMs, under MPS or from another stream, causes no pauses. It shows in the
// FP32 loop, which alone comes within a few percent of the peak.
bool shared_its_sms(const Probe& probe, const ProbeReading& reading, const Peaks& peaks) {
  constexpr double least_share_of_peak = 0.7;
  const auto* unit = std::get_if<MathUnit>(&probe.target);
  return unit != nullptr && *unit == MathUnit::fp32 && peaks.math.contains(*unit) &&
         reading.value < least_share_of_peak * at_clock(peaks.math.at(*unit), reading.clock).value;
}

/// A probe, and what its visits have given so far.
struct ProbeState {
  Probe probe{};
  std::optional<ProbeReading> best{};
  bool ran_undisturbed = false;
  std::string failure{};

  bool is_disturbed() const { return best && !ran_undisturbed; }
};

MeasuredCeilings gather(const std::vector<ProbeState>& states) {
  MeasuredCeilings measured{.is_disturbed = std::ranges::any_of(states, &ProbeState::is_disturbed)};
  for (const ProbeState& state : states) {
    if (!state.failure.empty()) measured.failures.push_back(state.failure);
    if (!state.best) continue;
    measured.probes.push_back(*state.best);
    if (state.probe.condition.empty()) raise_ceiling(measured.ceilings, state.probe, *state.best);
  }
  const auto disturbed = std::ranges::count_if(states, [](const ProbeState& state) {
    return state.is_disturbed() && state.probe.condition.empty() &&
           !std::holds_alternative<ReadCurve>(state.probe.target);
  });
  if (disturbed > 0) {
    measured.probes.push_back(
        {.ceiling = std::string(disturbed_reading), .value = static_cast<double>(disturbed)});
  }
  return measured;
}

}  // namespace

MeasuredCeilings measure_ceilings(Sampler& sampler, const Peaks& peaks, const Progress& progress) {
  Device& device = sampler.device();
  const DeviceKind kind = device.describe().kind;
  std::vector<ProbeState> states;
  for (Probe& probe : device.probes()) states.push_back({std::move(probe)});
  // A sustained probe leaves the clock low, which would spoil a burst after it.
  std::ranges::stable_partition(
      states, [](const ProbeState& state) { return state.probe.timing != Timing::sustained; });

  // The device is watched between probes, and a visit counts if it was quiet on both sides.
  const auto is_quiet = [&] { return device.share_taken_by_others() <= noticeable_share; };
  bool was_quiet = is_quiet();
  const auto visit = [&](ProbeState& state) {
    const Probe& probe = state.probe;
    try {
      ProbeReading reading = read_probe(sampler, probe, plan_for(probe, kind));
      const bool began_quiet = std::exchange(was_quiet, is_quiet());
      state.ran_undisturbed |= began_quiet && was_quiet && !shared_its_sms(probe, reading, peaks);
      if (!state.best || is_better(reading, *state.best, probe)) state.best = std::move(reading);
    } catch (const Error& error) {
      state.failure = "The " + target_name(probe) + " probe could not run: " + error.what();
    }
  };

  const Seconds start = sampler.now();
  for (int pass = 0; pass < most_passes; ++pass) {
    // While the other work goes on, trying again would only take longer.
    const bool retries = was_quiet;
    bool is_heated = false;
    for (std::size_t i = 0; i < states.size(); ++i) {
      const Probe& probe = states[i].probe;
      const Seconds spent = sampler.now() - start;
      if (pass == 0 || (pass < passes_for(probe, kind) && spent < time_for_passes) ||
          (retries && states[i].is_disturbed() && spent < time_for_retries)) {
        progress("ceiling " + target_name(probe) + " " + probe.condition, i, states.size());
        visit(states[i]);
        is_heated = probe.timing == Timing::sustained;
      }
    }
    // After a power cap lifts, an H100's clock overshoots its maximum for a moment.
    if (is_heated) sampler.cool_down();
  }
  return gather(states);
}

}  // namespace headroom
