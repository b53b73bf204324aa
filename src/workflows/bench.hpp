#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "workflows/session.hpp"

namespace headroom {

inline constexpr std::size_t max_jobs = 100'000;
inline constexpr Seconds max_budget{3600};

/// What `headroom bench` was asked. Whatever is empty takes the device's default; in a suite,
/// types, layouts and sets choose a part of it.
struct BenchRequest {
  Op op = Op::gemv;
  std::vector<Shape> shapes{};
  std::vector<int> order{};  ///< Of a permute. If it is empty, the axes are reversed.
  std::int64_t batch = 1;
  std::vector<DType> dtypes{};
  std::optional<DType> accumulate{};
  std::vector<Layout> layouts{};
  std::optional<Timing> timing{};
  std::optional<Seconds> budget{};  ///< For each candidate of each problem.
  std::vector<std::string> impls{};
  bool force_mma_sync = false;

  bool suite = false;
  std::vector<std::string> sets{};
  std::uint64_t seed = 1;

  // The axes of an FMA sweep.
  std::vector<std::int64_t> threads{};
  std::vector<std::int64_t> chains{};
  std::vector<std::int64_t> steps{};
};

/// A job with the usual accumulator for its type, and the usual plan for its device.
Job make_job(Op op, DType dtype, std::optional<Layout> layout, Shape shape, DeviceKind kind,
             Timing timing = Timing::cold);

/// Enough threads for an FMA loop to fill the device, and for its data to outgrow the caches.
std::int64_t fma_threads(const DeviceRecord& device, Bytes free_memory);
inline constexpr std::int64_t fma_chains = 8;

/// The jobs, in order. Throws InputError for a request that contradicts itself.
std::vector<Job> plan_bench(const BenchRequest& request, const DeviceRecord& device,
                            Bytes free_memory);

/// Plans the request for the session's device, and runs it.
void bench(Session& session, const BenchRequest& request);

}  // namespace headroom
