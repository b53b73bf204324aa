#include <algorithm>
#include <cmath>

#include "measure/sampler.hpp"
#include "model/statistics.hpp"

// Whether the GPU waited for the host during a series. A host that overran its head start may
// still have kept the GPU fed, so such a series is compared with batches that were queued whole.
namespace headroom {
namespace {

constexpr double tolerated_wait = 0.05;  // As a share of the time.
// Few enough launches for the driver's queue, and enough to hide the timer's own cost.
constexpr Seconds reference_batch{1e-3};
// A display's watchdog ends a kernel after some seconds.
constexpr Seconds longest_head_start{0.5};

Seconds median_of(const Series& series, const auto& time_in) {
  std::vector<Seconds> times(series.samples.size());
  std::ranges::transform(series.samples, times.begin(), time_in);
  return median(times);
}

Seconds host_time(const Series& series) {
  return median_of(series, [](const Sample& sample) { return sample.host.value_or(Seconds{}); });
}

/// What a lower clock could explain is not put down to the host.
bool is_slower(const Series& series, const Series& reference) {
  Seconds expected = median(reference.times());
  if (!series.clocks().empty() && !reference.clocks().empty()) {
    expected = expected * std::max(1.0, median(reference.clocks()) / median(series.clocks()));
  }
  return expected < (1 - tolerated_wait) * median(series.times());
}

}  // namespace

/// Empty if no head start is long enough, as for a launch that itself waits for the GPU.
Series Sampler::queued_ahead(const Launch& launch, const SamplingPlan& plan, const Series& series) {
  const Seconds host = host_time(series);
  const bool is_cold = plan.timing == Timing::cold;
  const double launches =
      is_cold ? 1 : std::ceil(reference_batch / std::max(host, median(series.times())));
  const SampleBatch batch{
      std::llround(launches), is_cold,
      std::min(2 * launches * host + SampleBatch{}.head_start, longest_head_start)};
  Series reference;
  for (std::size_t i = 0; i < StoppingRule::fewest; ++i) {
    const Sample sample = take(launch, batch, plan);
    if (sample.overrun == Seconds{}) reference.samples.push_back(sample);
  }
  return reference;
}

void Sampler::look_for_host_waits(const Launch& launch, const SamplingPlan& plan, Series& series) {
  if (!series.samples.front().host) return;
  series.host_seconds = host_time(series);
  if (median_of(series, &Sample::overrun) <= tolerated_wait * median(series.times())) return;

  const Series reference = queued_ahead(launch, plan, series);
  const bool is_blocking = reference.samples.empty();
  if (!is_blocking && !is_slower(series, reference)) return;

  // The head start hid an arbitrary part of the host's time, except in a long sustained batch.
  Series whole = series;
  if (plan.timing != Timing::sustained) {
    const Timer timer = timer_for(launch, plan, Seconds{});
    whole.samples = interleave({&timer, 1}, plan.rule).front().samples;
  }
  if (is_blocking) {
    // To wait for a long kernel, or for room in the queue, costs the GPU next to nothing.
    whole.host_seconds = series.host_seconds = median(whole.times());
    const std::optional<TracedKernel> traced = device_.trace(launch);
    if (traced && traced->all_kernels >= (1 - tolerated_wait) * *whole.host_seconds) return;
  } else {
    whole.gpu_seconds = median(reference.times());
  }
  series = whole;
  series.host_bound = true;
}

}  // namespace headroom
