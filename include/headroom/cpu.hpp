#pragma once

#include <concepts>
#include <type_traits>

#include "headroom/error.hpp"
#include "headroom/tensor_view.hpp"
#include "headroom/views.hpp"

// The kernels for host memory. They return when done, share large work among OpenMP's threads, and
// may be called from several threads at once.
namespace headroom::cpu {

template <class T>
concept GemvElement = std::same_as<T, float> || std::same_as<T, double>;

/// y = alpha op(A) x + beta y. With beta = 0, y is not read. The same call on the same processor
/// gives the same bits, whatever the number of threads.
///
/// Throws InputError for a bad stride, mismatched sizes or a y that overlaps an input.
template <GemvElement T>
void gemv(std::type_identity_t<T> alpha, std::type_identity_t<Operand<T>> a,
          std::type_identity_t<VectorView<const T>> x, std::type_identity_t<T> beta,
          VectorView<T> y);

/// Copies `input` to `output`, whose axis i is the input's axis `order[i]`.
///
/// Throws InputError for a bad order, mismatched sizes or overlapping tensors.
void permute(const UntypedTensor& input, const UntypedTensor& output, const PerAxis& order);

template <Permutable T>
void permute(const std::type_identity_t<TensorView<const T>>& input, const TensorView<T>& output,
             const PerAxis& order) {
  permute(untyped(input), untyped(output), order);
}

namespace detail {
void transpose_untyped(const UntypedMatrix& input, const UntypedMatrix& output, const Batch& batch);
}

/// output(c, r) = input(r, c) for each matrix of the batch.
///
/// Throws InputError for a bad stride, mismatched sizes or overlapping matrices.
template <Transposable T>
void transpose(std::type_identity_t<MatrixView<const T>> input, MatrixView<T> output,
               Batch batch = {}) {
  detail::transpose_untyped(input, output, batch);
}

}  // namespace headroom::cpu
