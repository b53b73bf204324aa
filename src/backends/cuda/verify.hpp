#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>

#include "backends/cuda/array.hpp"
#include "backends/cuda/device_code/fma.hpp"
#include "backends/permutation.hpp"
#include "measure/device.hpp"

namespace headroom::cuda {

/// Compares what an output holds now with a float64 reference, on the device. The inputs, values in
/// [-1, 1], are read when the check is made. The error is |actual - exact| / |exact| in the 2-norm,
/// and a NaN never passes.
using Check = std::function<Verification()>;

/// y = A x, in every element.
Check vector_product_check(const Array& y, const StridedMatrix& a, const Array& x,
                           cudaStream_t stream);

/// C = A B, for a whole batch. An exact product would cost far more than the one under test, so it
/// checks C r = A (B r) for a random r, which involves every element, and a sample of exact
/// elements.
Check product_check(const Array& c, const StridedMatrix& a, const StridedMatrix& b,
                    DType accumulate, cudaStream_t stream);

/// Bit for bit, against the input that `filled_array` makes from `fill` and `seed`.
/// The error is the share of elements that differ.
Check permutation_check(const Array& output, const Permutation& permutation, Fill fill,
                        std::uint64_t seed, cudaStream_t stream);

Check fma_check(const Array& output, const Array& input, const FmaJob& job, cudaStream_t stream);

}  // namespace headroom::cuda
