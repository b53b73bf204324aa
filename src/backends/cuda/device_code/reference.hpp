#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "backends/cuda/device_code/elements.hpp"
#include "backends/permutation.hpp"

// The untimed kernels, which make inputs and check outputs in float64. They share no code with the
// kernels that they check. Those named `add_` add to their output, which the caller zeroes.
namespace headroom::cuda {

inline constexpr std::int64_t sampled_element_count = 2048;

/// How far a right answer can be from the exact one. A sum that cancels is no more accurate than
/// its neighbours, so each difference is taken relative to |exact| + `typical`.
struct Tolerance {
  double relative = 0;  ///< For the root mean square. One element may be a few times further off.
  double typical = 0;
};

/// Sums over all the elements compared.
struct Differences {
  double squared;
  double exact_squared;
  double relative_squared;
  double outliers;  ///< A NaN is one.
};

void fill_with_random(Elements target, std::uint64_t seed, cudaStream_t stream);
void fill_with_wide(float* values, std::int64_t count, std::uint64_t seed, cudaStream_t stream);
void fill_with_affine(double* y, Elements x, double scale, double offset, cudaStream_t stream);
void fill_with_samples(double* samples, Elements c, cudaStream_t stream);

/// `x` is one vector, or one for each member of the batch.
void add_product(double* y, StridedMatrix a, Elements x, cudaStream_t stream);
void add_sampled_product(double* samples, StridedMatrix a, StridedMatrix b, cudaStream_t stream);
void add_differences(Differences* total, Elements actual, const double* exact, Tolerance tolerance,
                     cudaStream_t stream);
/// Counts where `output` is not the permutation of the input that `fill` and `seed` give.
void add_misplaced(double* total, Elements output, const Permutation& permutation, Fill fill,
                   std::uint64_t seed, cudaStream_t stream);

}  // namespace headroom::cuda
