#include <fmt/core.h>
#include <omp.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "backends/backends.hpp"
#include "backends/cpu/host.hpp"
#include "backends/cpu/loops.hpp"
#include "backends/cpu/openblas.hpp"
#include "backends/cpu/probes.hpp"
#include "backends/cpu/races.hpp"
#include "backends/cpu/yardsticks.hpp"
#include "model/format.hpp"
#include "model/statistics.hpp"

namespace headroom {
namespace cpu {
namespace {

/// OpenMP heeds the affinity mask and OMP_NUM_THREADS, but not a quota, which would stall the
/// extra threads.
int count_threads() {
  const int threads = std::min(omp_get_max_threads(), static_cast<int>(allowed_cpus().size()));
  return std::clamp(static_cast<int>(cpu_quota().value_or(threads)), 1, threads);
}

Spec read_spec(int threads) {
  const CacheSizes caches = cache_sizes(allowed_cpus(), threads);
  return {.processors = threads,
          .l1 = caches[0],
          .l2 = caches[1],
          .l3 = caches[2],
          .simd = simd_target()};
}

/// A thread that loses its core, to another thread, a quota or a hypervisor, sees the time jump.
/// The worst hit holds up its whole team.
double watch_for_pauses() {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds watch{15};  // Several of the scheduler's time slices.
  constexpr std::chrono::microseconds shortest_pause{100};
  const Clock::time_point began = Clock::now();
  double worst = 0;
#pragma omp parallel reduction(max : worst)
  {
    std::chrono::duration<double> paused{};
    Clock::time_point now = began;
    while (now - began < watch) {
      const Clock::time_point before = std::exchange(now, Clock::now());
      if (now - before >= shortest_pause) paused += now - before;
    }
    worst = paused / (now - began);
  }
  return worst;
}

Sample time_launches(const Launch& launch, std::int64_t count) {
  const auto start = std::chrono::steady_clock::now();
  for (std::int64_t i = 0; i < count; ++i) launch();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  return {Seconds{elapsed.count() / static_cast<double>(count)}};
}

class CpuDevice final : public Device {
 public:
  CpuDevice() { omp_set_num_threads(threads_); }
  CpuDevice(const CpuDevice&) = delete;
  CpuDevice& operator=(const CpuDevice&) = delete;
  ~CpuDevice() override { omp_set_num_threads(callers_threads_); }

  DeviceRecord describe() const override {
    return {.name = processor_name(), .kind = DeviceKind::cpu, .spec = spec_};
  }
  std::vector<std::string> warnings() override {
    // The other commands of a pipeline start at the same moment, and are soon done.
    const double taken =
        median({share_taken_by_others(), share_taken_by_others(), share_taken_by_others(),
                share_taken_by_others(), share_taken_by_others()});
    if (taken <= noticeable_share) return {};
    return {fmt::format("Other work takes {} of a core's time, so these figures will be low.",
                        percent(taken))};
  }
  double share_taken_by_others() override {
    give_cores_to_openmp();
    return watch_for_pauses();
  }
  Bytes free_memory() const override {
    const Bytes for_eviction = evict_ ? Bytes{} : beyond_caches(spec_);
    return std::max(available_memory() - for_eviction, Bytes{});
  }

  std::vector<Probe> probes() override { return make_probes(spec_, free_memory()); }
  Race prepare(const Problem& problem, const RaceOptions& /*options*/) override {
    return prepare_race(problem, free_memory());
  }
  Race::Candidate yardstick(const Work& work) override {
    const bool is_copy = work.read == work.written;
    const Buffer source(static_cast<std::int64_t>((is_copy ? work.read : work.bytes()).value));
    source.fill(Fill::random, DType::u8, 0);
    return is_copy ? copy_yardstick(Buffer(source.bytes()), source, work)
                   : read_yardstick(source, work);
  }

  Sample time(const Launch& launch, const SampleBatch& batch) override {
    if (batch.is_cold) evict();
    if (launch.target<OpenBlasLaunch>() != nullptr) {
      give_cores_to_openblas();
    } else {
      give_cores_to_openmp();
    }
    return time_launches(launch, batch.launches);
  }

  std::optional<TracedKernel> trace(const Launch& /*launch*/) override { return std::nullopt; }
  PowerState power_state() const override { return {}; }

 private:
  void evict() {
    if (!evict_) {
      const Buffer other_data(static_cast<std::int64_t>(beyond_caches(spec_).value));
      evict_ = read_launch(other_data, threads_, 1);
    }
    give_cores_to_openmp();
    evict_();
  }

  void give_cores_to_openblas() {
    omp_pause_resource_all(omp_pause_soft);
    OpenBlas::instance().wake_threads();
    openblas_is_awake_ = true;
  }

  void give_cores_to_openmp() {
    if (std::exchange(openblas_is_awake_, false)) OpenBlas::wait_for_threads_to_sleep();
#pragma omp parallel
    {
#pragma omp barrier
    }
  }

  int callers_threads_ = omp_get_max_threads();
  int threads_ = count_threads();
  Spec spec_ = read_spec(threads_);
  Launch evict_;
  bool openblas_is_awake_ = false;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Device> open_cpu() { return std::make_unique<cpu::CpuDevice>(); }

}  // namespace headroom
