#include "measure/sampler.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <random>
#include <thread>
#include <utility>

#include "measure/interrupt.hpp"
#include "model/statistics.hpp"

namespace headroom {
namespace {

// Back-to-back launches are batched, so that the timer's own cost is a small part of a sample.
constexpr Seconds hot_sample{1e-3};
constexpr Seconds sustained_sample{40e-3};
constexpr double most_launches_in_sample = 20'000;

constexpr int fewest_trial_rounds = 2;
constexpr int most_trial_rounds = 9;
// A variant leaves the trial when even its best time is this far behind the leader's median.
constexpr double trial_margin = 1.02;

constexpr std::size_t most_samples_on_request = 2000;

// From idle, power takes about a second to find its clock, and whoever ran in that second would
// have a faster one. A sweep's next problem comes too soon for the device to have cooled.
constexpr Seconds settling_time{1.0};
constexpr Seconds stays_settled_for{2.0};

constexpr Seconds rest_before_burst{0.1};

}  // namespace

WallClock WallClock::steady() {
  using Duration = std::chrono::duration<double>;
  return {
      .now =
          [] {
            return Seconds{Duration(std::chrono::steady_clock::now().time_since_epoch()).count()};
          },
      .wait = [](Seconds time) { std::this_thread::sleep_for(Duration(time.value)); }};
}

SamplingPlan default_plan(DeviceKind kind, Timing timing) {
  if (kind == DeviceKind::cuda) return {.timing = timing};
  return {.timing = timing, .rule = {.precision = 0.005, .budget = Seconds{0.2}}};
}

void SamplingPlan::set_budget(Seconds time) {
  rule = {.precision = 0, .budget = time, .patience = time, .most = most_samples_on_request};
  blocks = static_cast<int>(std::ceil(time / block));
}

std::vector<Seconds> Series::times() const {
  std::vector<Seconds> times;
  times.reserve(samples.size());
  for (const Sample& sample : samples) times.push_back(sample.seconds);
  return times;
}

std::vector<Hertz> Series::clocks() const {
  std::vector<Hertz> clocks;
  for (const Sample& sample : samples) {
    if (!sample.clock) return {};
    clocks.push_back(*sample.clock);
  }
  return clocks;
}

Sampler::Sampler(Device& device, WallClock wall) : device_(device), wall_(std::move(wall)) {}

Sampler::Timer Sampler::timer_for(const Launch& launch, Timing timing,
                                  const std::function<void()>& restore) {
  if (timing == Timing::cold) {
    return [this, &launch, restore] {
      throw_if_interrupted();
      if (restore) restore();
      return device_.time_cold(launch);
    };
  }
  const Seconds length = timing == Timing::hot ? hot_sample : sustained_sample;
  // The first call sizes the batch. A launch that fills a sample alone is not run twice for that.
  return [this, &launch, length, count = std::int64_t{0}]() mutable {
    throw_if_interrupted();
    if (count == 0) {
      const Sample one = device_.time_back_to_back(launch, 1);
      count = std::llround(std::clamp(length / one.seconds, 1.0, most_launches_in_sample));
      if (count == 1) return one;
    }
    return device_.time_back_to_back(launch, count);
  };
}

void Sampler::warm_up(const Launch& launch) {
  throw_if_interrupted();
  device_.time_back_to_back(launch, 1);
}

const Variant& Sampler::pick_fastest(std::span<const Variant> variants, const SamplingPlan& plan) {
  if (variants.size() == 1) return variants.front();
  for (const Variant& variant : variants) warm_up(variant.launch);

  struct Entrant {
    const Variant* variant;
    Timer timer;
    std::vector<double> times{};
  };
  // A sustained block for every variant would cost more than the race itself.
  const Timing timing = plan.timing == Timing::sustained ? Timing::hot : plan.timing;
  std::vector<Entrant> entrants;
  for (const Variant& variant : variants) {
    entrants.push_back({&variant, timer_for(variant.launch, timing, plan.restore)});
  }

  const Seconds start = now();
  for (int round = 1;; ++round) {
    for (Entrant& entrant : entrants) entrant.times.push_back(entrant.timer().seconds.value);
    const Entrant& leader =
        *std::ranges::min_element(entrants, {}, [](const Entrant& e) { return median(e.times); });
    const Seconds spent = now() - start;
    const bool settled = round >= fewest_trial_rounds;
    if (entrants.size() == 1 || round == most_trial_rounds || spent >= plan.rule.patience ||
        (settled && spent >= plan.rule.budget)) {
      return *leader.variant;
    }
    if (!settled) continue;
    const double cut = trial_margin * median(leader.times);
    std::erase_if(entrants, [cut](const Entrant& e) { return std::ranges::min(e.times) > cut; });
  }
}

std::vector<Series> Sampler::interleave(std::span<const Timer> timers, const StoppingRule& rule) {
  std::vector<Series> series(timers.size());
  std::vector<std::size_t> order(timers.size());
  std::iota(order.begin(), order.end(), 0);
  std::minstd_rand random(++races_);
  const Seconds start = now();
  const auto has_enough = [&](const Series& one) {
    return rule.is_met(values_of(one.times()),
                       (now() - start) / static_cast<double>(timers.size()));
  };
  // All stop together: one that ran on alone would meet another clock than its rivals did.
  while (!std::ranges::all_of(series, has_enough)) {
    // CUDA's driver slows every fourth short launch, and a fixed rotation gives one rival all
    // those.
    std::ranges::shuffle(order, random);
    for (const std::size_t i : order) series[i].samples.push_back(timers[i]());
  }
  return series;
}

std::vector<Series> Sampler::alternate_blocks(std::span<const Timer> timers,
                                              const SamplingPlan& plan, std::size_t first) {
  const std::size_t count = timers.size();
  if (const Seconds start = now(); start >= settled_until_) {
    while (now() - start < settling_time) timers[first % count]();
  }
  std::vector<Series> series(count);
  for (int round = 0; round < plan.blocks; ++round) {
    for (std::size_t turn = 0; turn < count; ++turn) {
      const std::size_t i = (first + round + turn) % count;
      const Seconds end = now() + plan.block;
      for (std::size_t taken = 0; taken < StoppingRule::fewest || now() < end; ++taken) {
        series[i].samples.push_back(timers[i]());
      }
      series[i].power = device_.power_state();
    }
  }
  settled_until_ = now() + stays_settled_for;
  return series;
}

std::vector<Series> Sampler::race(std::span<const Launch> launches, const SamplingPlan& plan,
                                  std::size_t first) {
  if (launches.empty()) return {};
  std::vector<Timer> timers;
  for (const Launch& launch : launches) {
    timers.push_back(timer_for(launch, plan.timing, plan.restore));
  }
  return plan.timing == Timing::sustained ? alternate_blocks(timers, plan, first)
                                          : interleave(timers, plan.rule);
}

void Sampler::cool_down() {
  wall_.wait(Seconds{1.0});
  settled_until_ = {};
}

Series Sampler::bursts(const Launch& launch) {
  const Timer timer = timer_for(launch, Timing::cold);
  settled_until_ = {};
  Series series;
  while (series.samples.size() < StoppingRule::fewest) {
    wall_.wait(rest_before_burst);
    series.samples.push_back(timer());
  }
  return series;
}

}  // namespace headroom
