#include "backends/cpu/probes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "backends/cpu/buffer.hpp"
#include "backends/cpu/loops.hpp"
#include "backends/cpu/yardsticks.hpp"
#include "kernels/cpu_threads.hpp"

namespace headroom::cpu {
namespace {

Buffer random_buffer(Bytes size) {
  const Buffer buffer(static_cast<std::int64_t>(size.value) / loop_block_bytes * loop_block_bytes);
  buffer.fill(Fill::random, DType::f64, 0);
  return buffer;
}

Bytes size_of(const Buffer& buffer) { return Bytes{static_cast<double>(buffer.bytes())}; }

template <class T>
ProbeKernels fma_kernels(DType type, int threads) {
  constexpr std::int64_t lanes = kernels::cache_line_bytes / sizeof(T);
  constexpr std::int64_t elements = lanes * most_chains_in_flight;
  constexpr std::int64_t steps = 1 << 17;  // About half a millisecond, far above a thread's start.
  const Buffer data(threads * elements * std::int64_t{sizeof(T)});
  data.fill(Fill::random, type, 0);
  const auto launch = [=] {
    kernels::parallel_for(threads, threads, [&](std::int64_t thread) {
      alignas(kernels::cache_line_bytes) T results[elements];
      fma_loop({data.data<const T>() + thread * elements, elements}, results,
               {most_chains_in_flight, steps});
    });
  };
  return {2.0 * threads * elements * steps,
          {{fmt::format("fma chains={}", most_chains_in_flight), launch}}};
}

/// Each thread reads its share over and over, for long enough to hide the threads' start.
ProbeKernels reread_kernels(Bytes working_set, int threads) {
  const Buffer data = random_buffer(working_set);
  const double passes = std::ceil(32 * mebibyte * threads / size_of(data));
  ProbeKernels probe{passes * size_of(data).value, {}, size_of(data)};
  for (const int streams : {1, 4}) {
    probe.variants.push_back({fmt::format("read threads={} streams={}", threads, streams),
                              read_launch(data, threads, streams, static_cast<int>(passes))});
  }
  return probe;
}

ProbeKernels dram_kernels(DataPath path, Bytes working_set) {
  const Buffer data = random_buffer(working_set);
  ProbeKernels probe{size_of(data).value, {}, size_of(data)};
  if (path == DataPath::dram_read) probe.variants = read_variants(data);
  if (path == DataPath::dram_write) probe.variants = write_variants(data);
  if (path == DataPath::dram_copy) {
    const std::int64_t half = data.bytes() / 2;
    probe.variants = copy_variants(data.part(half, half), data.part(0, half));
  }
  return probe;
}

}  // namespace

Bytes beyond_caches(const Spec& spec) {
  const Bytes total = spec.l2.value_or(Bytes{}) + spec.l3.value_or(Bytes{});
  return total > Bytes{} ? 2 * total : 256 * mebibyte;
}

std::vector<Probe> make_probes(const Spec& spec, Bytes free_memory) {
  const int threads = spec.processors.value();
  std::vector<Probe> probes;
  const auto add = [&](auto target, Timing timing, const std::function<ProbeKernels()>& prepare) {
    probes.push_back({.target = target, .timing = timing, .prepare = prepare});
  };
  add(MathUnit::fp32, Timing::hot, [=] { return fma_kernels<float>(DType::f32, threads); });
  add(MathUnit::fp64, Timing::hot, [=] { return fma_kernels<double>(DType::f64, threads); });

  // Half of a level, or less if that is already well past the level below: a virtual machine
  // reports all of an L3 that it shares with others.
  std::optional<Bytes> below;
  for (const auto& [path, size] :
       {std::pair{DataPath::l1, spec.l1}, {DataPath::l2, spec.l2}, {DataPath::l3, spec.l3}}) {
    if (!size || (below && *size < 2 * *below)) continue;
    const Bytes working_set = std::min(*size / 2, 4 * below.value_or(*size));
    add(path, Timing::hot, [=] { return reread_kernels(working_set, threads); });
    below = size;
  }

  const Bytes large = std::min(std::max(2 * beyond_caches(spec), 256 * mebibyte), free_memory / 2);
  for (const DataPath path : {DataPath::dram_read, DataPath::dram_write, DataPath::dram_copy}) {
    add(path, Timing::cold, [=] { return dram_kernels(path, large); });
  }
  for (Bytes size = 8 * kibibyte * threads; size <= large; size = 2 * size) {
    add(ReadCurve{}, Timing::hot, [=] { return reread_kernels(size, threads); });
  }
  return probes;
}

}  // namespace headroom::cpu
