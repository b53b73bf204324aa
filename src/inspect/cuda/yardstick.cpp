#include "inspect/cuda/yardstick.hpp"

#include <utility>

#include "backends/cuda/array.hpp"
#include "backends/cuda/yardsticks.hpp"
#include "model/statistics.hpp"

namespace headroom::inspect {

std::optional<Seconds> time_plain_traffic(Sampler& sampler, Bytes read, Bytes written,
                                          Timing timing) {
  constexpr double free_share = 0.9;
  if (read + written < Bytes{1} || read + written > free_share * cuda::free_device_memory()) {
    return std::nullopt;
  }
  auto* const stream = static_cast<cudaStream_t>(sampler.device().stream());
  // No plain kernel here writes more than it reads but one that only writes, which errs low.
  if (written > read) written += std::exchange(read, Bytes{});
  const auto floats = [](Bytes bytes) { return static_cast<std::int64_t>(bytes.value) / 4 + 4; };
  const cuda::Array source = cuda::filled_array(DType::f32, floats(read), Fill::random, 1, stream);
  const cuda::Array target(DType::f32, floats(written));
  const auto to_read = static_cast<std::size_t>(read.value);
  const auto to_write = static_cast<std::size_t>(written.value);
  const std::vector<Variant> variants =
      to_read == 0    ? cuda::write_variants(target.data(), to_write, stream)
      : to_write == 0 ? cuda::read_variants(source.data(), to_read, stream)
      : to_read == to_write
          ? cuda::copy_variants(target.data(), source.data(), to_read, stream)
          : cuda::shrink_variants(target.data(), to_write, source.data(), to_read, stream);
  const SamplingPlan plan{.timing = timing == Timing::cold ? timing : Timing::hot,
                          .rule = {.budget = Seconds{0.01}}};
  const Launch& fastest = sampler.pick_fastest(variants, plan).launch;
  return median(sampler.race({&fastest, 1}, plan).front().times());
}

}  // namespace headroom::inspect
