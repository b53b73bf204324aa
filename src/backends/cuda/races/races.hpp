#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>

#include "backends/cuda/cublas/cublas.hpp"
#include "backends/cuda/verify.hpp"
#include "measure/device.hpp"

namespace headroom::cuda {

/// Where races are run: a stream of the current device, and the rival if it is installed.
struct RaceContext {
  cudaStream_t stream = nullptr;
  std::optional<Cublas> cublas{};
  std::string why_no_cublas{};
};

/// Each throws InputError for a type that it cannot run or a size that does not fit.
Race gemv_race(const Problem& problem, const RaceContext& context);
Race permute_race(const Problem& problem, const RaceContext& context);  ///< Or of a transpose.
Race gemm_race(const Problem& problem, const RaceOptions& options, const RaceContext& context);
Race fma_race(const Problem& problem, cudaStream_t stream);

// What the races share.

inline constexpr std::uint64_t first_seed = 1;
inline constexpr std::uint64_t second_seed = 2;

/// The problem's work, once its type is among `types` and its sizes are positive.
Work checked_work(const Problem& problem, std::initializer_list<DType> types);
/// `held` is the part of `needed` that is allocated already.
void require_memory(const Problem& problem, Bytes needed, Bytes held = {});

/// Wraps a check of `output`, so that it sees only what the launch under test has written.
std::function<Verification(const Launch&)> verifier(const Array& output, cudaStream_t stream,
                                                    Check check);

/// Adds cuBLAS on the same work and check as `like`, or notes why it is absent.
void add_cublas(Race& race, const Problem& problem, const RaceContext& context,
                Race::Candidate like,
                const std::function<std::vector<Variant>(const Cublas&)>& routes);

}  // namespace headroom::cuda
