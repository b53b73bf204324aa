#pragma once

#include <cstdint>

#include "backends/permutation.hpp"
#include "headroom/views.hpp"
#include "measure/device.hpp"

// Checks of a result against plain float64 loops, for float and double inputs in [-1, 1]. An error
// is relative to the size of a typical output.
namespace headroom::cpu {

template <class T>
Verification check_gemv(Operand<T> a, const T* x, const T* y);

/// Costs O(n^2): both sides times a random vector, and a sample of exact elements.
template <class T>
Verification check_gemm(Operand<T> a, Operand<T> b, MatrixView<const T> c);

template <class T>
Verification check_fma(const T* input, const T* output, std::int64_t count, std::int64_t steps);

/// Bit for bit. The error is the share of elements that are wrong.
template <class T>
Verification check_permutation(const T* input, const T* output, const Permutation& permutation);

}  // namespace headroom::cpu
