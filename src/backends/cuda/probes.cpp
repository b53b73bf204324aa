#include "backends/cuda/probes.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "backends/cuda/device_code/loops.hpp"
#include "backends/cuda/device_code/memory.hpp"
#include "backends/cuda/device_code/timing.hpp"
#include "backends/cuda/tensor_probes.hpp"
#include "backends/cuda/yardsticks.hpp"
#include "kernels/cuda_error.hpp"
#include "kernels/gpu_traits.hpp"
#include "kernels/integer_math.hpp"
#include "model/format.hpp"

namespace headroom::cuda {
namespace {

// A launch costs a few microseconds, which this makes a fifth of a percent.
constexpr Seconds loop_length{2e-3};
constexpr Seconds curve_point_length{0.5e-3};
constexpr Bytes dram_buffer = 4 * gibibyte;
constexpr double fewest_cachefuls_for_dram = 4;
constexpr Bytes transfer_buffer = 64 * mebibyte;

Bytes l2_size() { return Bytes{static_cast<double>(kernels::current_gpu_traits().l2_bytes)}; }

/// Rates differ a hundredfold between GPUs, so a loop's length is found by trying it.
int trips_lasting(Seconds length, const std::function<void(int trips)>& loop, Timer& timer) {
  const auto time_once = [&](int trips) { return timer.time([&] { loop(trips); }, {}).seconds; };
  constexpr int growth = 4;
  for (int trips = 1;; trips *= growth) {
    // The first launch loads the kernel, and any launch can be held up.
    const Seconds time = std::min(time_once(trips), time_once(trips));
    if (time >= length / growth) return static_cast<int>(std::ceil(trips * (length / time)));
  }
}

ProbeKernels looping(const LoopKernel& loop, Fill fill, Timer& timer, cudaStream_t stream) {
  const Array input =
      filled_array(loop.type, loop_input_bytes / size_of(loop.type), fill, 1, stream);
  const int blocks = kernels::current_gpu_traits().sm_count;
  const auto launch = [=](int trips) { loop.launch(input.data(), blocks, trips, stream); };
  const int trips = trips_lasting(loop_length, launch, timer);
  return {loop.amount_per_trip * loop.block_threads * blocks * trips,
          {{loop.name, [=] { launch(trips); }}}};
}

ProbeKernels rereading(Bytes working_set, Seconds length, Timer& timer, cudaStream_t stream) {
  const std::int64_t bytes =
      kernels::round_up(static_cast<std::int64_t>(working_set.value), reread_block_bytes);
  const Array data = filled_array(DType::f32, bytes / size_of(DType::f32), Fill::random, 1, stream);
  const auto launch = [=](int passes) { reread(data.data(), data.bytes(), passes, stream); };
  const int passes = trips_lasting(length, launch, timer);
  const Bytes size{static_cast<double>(bytes)};
  return {size.value * passes, {{"16-byte loads past L1", [=] { launch(passes); }}}, size};
}

/// Every chase lasts about a millisecond, beside which the launch is lost in the rounding.
Chain chain_for(Delay level) {
  constexpr int line_bytes = 128;
  switch (level) {
    case Delay::l2_latency:  // 256 KiB fits any L2, and the launch before has left it there.
      return {2048, line_bytes, 8192};
    case Delay::dram_latency:  // No link is visited twice. 17 MB spreads over the channels and fits
                               // the TLB.
      return {4096, 33 * line_bytes, 4096};
    default:
      return {64, line_bytes, 1 << 16};
  }
}

ProbeKernels chasing(Delay level, cudaStream_t stream) {
  const Chain chain = chain_for(level);
  const Array memory(DType::u8, chain.links * chain.spacing_bytes);
  link_chain(memory.data(), chain, stream);
  auto* chase = chase_past_l1;
  if (level == Delay::l1_latency) chase = chase_through_l1;
  if (level == Delay::shared_latency) chase = chase_in_shared;
  return {static_cast<double>(chain.steps),
          {{"pointer chase", [=] { chase(memory.data(), chain.steps, stream); }}}};
}

ProbeKernels dram_kernels(DataPath path, cudaStream_t stream) {
  // A copy needs two buffers, and whoever else uses the GPU needs some room.
  const Bytes size =
      std::floor(std::min(dram_buffer, free_device_memory() / 3) / mebibyte) * mebibyte;
  if (size < fewest_cachefuls_for_dram * l2_size()) {
    throw UnavailableError("only " + to_text(free_device_memory()) +
                           " of the GPU's memory is free; stop what else is using it");
  }
  const Work work{.read = path == DataPath::dram_write ? Bytes{} : size,
                  .written = path == DataPath::dram_read ? Bytes{} : size};
  return {work.bytes().value, yardstick_with_buffers(work, stream).variants, work.bytes()};
}

ProbeKernels transfer_kernels(DataPath path, cudaStream_t stream) {
  const bool pinned = path == DataPath::upload_pinned || path == DataPath::download_pinned;
  const bool upload = path == DataPath::upload_pinned || path == DataPath::upload_pageable;
  const Array device(DType::u8, static_cast<std::int64_t>(transfer_buffer.value));
  const std::shared_ptr<void> host =
      pinned ? allocate_pinned(device.bytes()) : std::make_shared<std::byte[]>(device.bytes());
  std::memset(host.get(), 1, device.bytes());  // Untouched pages would all be the same one.
  const auto copy = [=] {
    kernels::check_cuda(
        cudaMemcpyAsync(upload ? device.data() : host.get(), upload ? host.get() : device.data(),
                        device.bytes(), cudaMemcpyDefault, stream),
        "copy between the host and the device");
  };
  return {transfer_buffer.value, {{"cudaMemcpyAsync", copy}}, transfer_buffer};
}

void add_delays(std::vector<Probe>& probes, cudaStream_t stream) {
  for (const Delay level :
       {Delay::shared_latency, Delay::l1_latency, Delay::l2_latency, Delay::dram_latency}) {
    probes.push_back({.target = level,
                      .timing = level == Delay::dram_latency ? Timing::cold : Timing::hot,
                      .prepare = [=] { return chasing(level, stream); }});
  }
  probes.push_back({.target = Delay::launch, .timing = Timing::cold, .prepare = [=] {
                      return ProbeKernels{1,
                                          {{"empty kernel", [=] { launch_empty_kernel(stream); }}}};
                    }});
}

void add_data_paths(std::vector<Probe>& probes, Timer& timer, cudaStream_t stream) {
  const auto add = [&](decltype(Probe::target) target, std::function<ProbeKernels()> prepare) {
    probes.push_back({.target = target, .prepare = std::move(prepare)});
  };
  for (const DataPath path : {DataPath::upload_pinned, DataPath::download_pinned,
                              DataPath::upload_pageable, DataPath::download_pageable}) {
    add(path, [=] { return transfer_kernels(path, stream); });
  }
  for (const DataPath path : {DataPath::dram_read, DataPath::dram_write, DataPath::dram_copy}) {
    add(path, [=] { return dram_kernels(path, stream); });
  }
  add(DataPath::shared,
      [=, &timer] { return looping(shared_read_loop(), Fill::random, timer, stream); });
  add(DataPath::l1, [=, &timer] { return looping(l1_read_loop(), Fill::random, timer, stream); });

  // An L2 in two partitions keeps a copy in each, so only half of it is sure to hold a working set.
  const Bytes l2 = l2_size();
  add(DataPath::l2, [=, &timer] { return rereading(l2 / 8, loop_length, timer, stream); });
  for (const double cachefuls : {0.125, 0.25, 0.375, 0.5, 0.625, 0.75, 1., 1.5, 2., 4., 16.}) {
    add(ReadCurve{},
        [=, &timer] { return rereading(cachefuls * l2, curve_point_length, timer, stream); });
  }
}

void add_math_units(std::vector<Probe>& probes, const Peaks& peaks, Timer& timer,
                    cudaStream_t stream) {
  using enum DType;
  const auto add = [&](MathUnit unit, const LoopKernel& loop, const std::string& condition = "",
                       Fill fill = Fill::random, Timing timing = Timing::hot) {
    probes.push_back(
        {unit, condition, timing, [=, &timer] { return looping(loop, fill, timer, stream); }});
  };
  add(MathUnit::fp32, fma_loop(f32));
  add(MathUnit::fp64, fma_loop(f64));
  add(MathUnit::fp16, fma_loop(f16));
  for (const TensorProbe& probe :
       plan_tensor_probes(kernels::current_gpu_traits().capability, compiled_capability(), peaks)) {
    add(probe.unit, (probe.is_wgmma ? wgmma_loop : mma_sync_loop)(probe.type, probe.accumulate),
        probe.condition, probe.fill, probe.timing);
  }
}

}  // namespace

std::vector<Probe> probes_for(const Peaks& peaks, Timer& timer, cudaStream_t stream) {
  std::vector<Probe> probes;
  add_delays(probes, stream);
  add_data_paths(probes, timer, stream);
  add_math_units(probes, peaks, timer, stream);
  return probes;
}

}  // namespace headroom::cuda
