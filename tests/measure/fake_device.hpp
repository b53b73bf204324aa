#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "measure/sampler.hpp"

namespace headroom {

/// A device whose launches take the time that they are told to, on a clock of its own.
class FakeDevice final : public Device {
 public:
  static constexpr Seconds eviction{150e-6};

  DeviceKind kind = DeviceKind::cuda;
  std::vector<Probe> probe_list;
  std::function<Race(const Problem&)> make_race;
  std::vector<std::string> warning_list;
  Bytes free = 80 * gibibyte;
  std::function<Hertz()> clock = [] { return Hertz{2e9}; };
  std::function<double()> share_of_others = [] { return 0.0; };
  Seconds host_time{};  ///< To queue any launch.
  bool blocks = false;  ///< Every launch waits for the GPU.

  Seconds now{};
  std::string timed;  ///< The first letter of each timed launch's name, in order.
  std::vector<std::int64_t> batch_sizes;

  Variant variant(const std::string& name, const std::function<double()>& seconds) {
    return {name, [this, name, seconds] {
              last_name_ = name;
              last_time_ = Seconds{seconds()};
            }};
  }
  Variant variant(const std::string& name, double seconds) {
    return variant(name, [seconds] { return seconds; });
  }

  WallClock wall() {
    return {[this] { return now; }, [this](Seconds time) { now += time; }};
  }

  DeviceRecord describe() const override {
    return {.name = "Fake", .kind = kind, .uuid = "1", .driver = "580"};
  }
  std::vector<std::string> warnings() override { return warning_list; }
  double share_taken_by_others() override { return share_of_others(); }
  Bytes free_memory() const override { return free; }
  std::vector<Probe> probes() override { return probe_list; }
  Race prepare(const Problem& problem, const RaceOptions&) override { return make_race(problem); }
  Race::Candidate yardstick(const Work& work) override {
    return {impl::read, work, {variant("read", work.bytes().value / 3e12)}};
  }

  Sample time(const Launch& launch, const SampleBatch& batch) override {
    if (batch.is_cold) now += eviction;
    if (!batch.is_cold) batch_sizes.push_back(batch.launches);
    launch();
    timed += last_name_.front();
    const auto count = static_cast<double>(batch.launches);
    Sample sample{last_time_, clock(), host_time,
                  std::max(host_time - batch.head_start / count, Seconds{})};
    if (blocks) {
      sample.seconds = sample.overrun = last_time_ + host_time;
      sample.host = batch.head_start + sample.seconds;
    } else if (sample.overrun > Seconds{}) {
      sample.seconds = std::max(last_time_, sample.overrun + last_time_ / count);
    }
    now += sample.seconds * count;
    return sample;
  }
  std::optional<TracedKernel> trace(const Launch& launch) override {
    launch();
    return TracedKernel{"traced " + last_name_, {.grid = {132, 1, 1}}, last_time_};
  }
  PowerState power_state() const override { return {.power = Watts{700}}; }

 private:
  std::string last_name_;
  Seconds last_time_{};
};

/// A probe of one variant that does `amount` in `seconds`.
inline Probe steady_probe(FakeDevice& device, decltype(Probe::target) target, double amount,
                          double seconds, std::string condition = "", Timing timing = Timing::hot) {
  return {target, std::move(condition), timing, [&device, amount, seconds] {
            return ProbeKernels{amount, {device.variant("probe", seconds)}};
          }};
}

}  // namespace headroom
