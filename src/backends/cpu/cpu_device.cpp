#include <fmt/core.h>
#include <omp.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "backends/backends.hpp"
#include "backends/cpu/host.hpp"
#include "backends/cpu/loops.hpp"
#include "backends/cpu/openblas.hpp"
#include "backends/cpu/probes.hpp"
#include "backends/cpu/races.hpp"
#include "backends/cpu/yardsticks.hpp"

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

std::vector<std::string> warn_if_busy(int threads) {
  const std::vector<int> cpus = allowed_cpus();
  const CpuTicks before = cpu_ticks(cpus);
  std::this_thread::sleep_for(std::chrono::milliseconds(100));  // Ten ticks.
  const CpuTicks after = cpu_ticks(cpus);
  const double idle_share = (after.idle - before.idle) / (after.total - before.total);
  if (!(idle_share * static_cast<double>(cpus.size()) < 0.7 * threads)) return {};
  return {fmt::format("Other work keeps the CPUs {:.0f}% busy, so these figures will be low.",
                      100 * (1 - idle_share))};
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
  std::vector<std::string> warnings() const override { return warn_if_busy(threads_); }
  Bytes free_memory() const override {
    const Bytes for_eviction = evict_ ? Bytes{} : beyond_caches(spec_);
    return std::max(available_memory() - for_eviction, Bytes{});
  }

  std::vector<Probe> probes() override { return make_probes(spec_, free_memory()); }
  Race prepare(const Problem& problem, const RaceOptions& options) override {
    return prepare_race(problem, free_memory(), options);
  }

  Sample time_cold(const Launch& launch) override {
    if (!evict_) {
      const Buffer other_data(static_cast<std::int64_t>(beyond_caches(spec_).value));
      evict_ = read_launch(other_data, threads_, 1);
    }
    give_cores_to_openmp();
    evict_();
    return time_back_to_back(launch, 1);
  }

  Sample time_back_to_back(const Launch& launch, std::int64_t count) override {
    if (launch.target<OpenBlasLaunch>() != nullptr) {
      give_cores_to_openblas();
    } else {
      give_cores_to_openmp();
    }
    return time_launches(launch, count);
  }

  std::optional<TracedKernel> trace(const Launch& /*launch*/) override { return std::nullopt; }
  PowerState power_state() const override { return {}; }

 private:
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
