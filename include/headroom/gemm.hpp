#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime_api.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <type_traits>
#include <utility>

#include "headroom/error.hpp"
#include "headroom/views.hpp"
#include "headroom/workspace.hpp"

namespace headroom {

template <class T>
concept GemmElement =
    std::same_as<T, __half> || std::same_as<T, __nv_bfloat16> || std::same_as<T, float>;

/// `best` is wgmma on Hopper and mma.sync elsewhere.
enum class GemmPath { best, mma_sync };

/// `T` is the type of C. Give `gemm_workspace_bytes` and `gemm` the same options.
template <GemmElement T>
struct GemmOptions {
  GemmBatch batch{};
  /// One element for each column of C, with a stride of 1. It is added to every row.
  std::optional<VectorView<const T>> bias{};
  /// A product that would need more workspace is done in panels. Any cap can be met, even zero.
  std::size_t workspace_cap = std::numeric_limits<std::size_t>::max();
  GemmPath path = GemmPath::best;
};

namespace detail {

enum class GemmType : std::uint8_t { f16, bf16, f32 };

template <GemmElement T>
inline constexpr GemmType gemm_type = std::same_as<T, float>    ? GemmType::f32
                                      : std::same_as<T, __half> ? GemmType::f16
                                                                : GemmType::bf16;

/// Any call of `gemm`, with its types as values.
struct GemmArguments {
  float alpha;
  UntypedMatrix a;
  bool a_is_transposed;
  UntypedMatrix b;
  bool b_is_transposed;
  float beta;
  UntypedMatrix c;
  GemmType input_type;
  GemmType output_type;
  GemmBatch batch;
  std::optional<UntypedMatrix> bias;  ///< As one column.
  std::size_t workspace_cap;
  GemmPath path;
};

template <GemmElement In, GemmElement Out>
  requires std::same_as<In, Out> || std::same_as<Out, float>
GemmArguments gemm_arguments(float alpha, Operand<In> a, Operand<In> b, float beta,
                             MatrixView<Out> c, const GemmOptions<Out>& options) {
  std::optional<UntypedMatrix> bias;
  if (const auto& v = options.bias) {
    bias = MatrixView(v->data, Rows{v->length}, Cols{1}, Stride{v->stride});
  }
  return {alpha,
          a.stored,
          a.is_transposed,
          b.stored,
          b.is_transposed,
          beta,
          c,
          gemm_type<In>,
          gemm_type<Out>,
          options.batch,
          bias,
          options.workspace_cap,
          options.path};
}

std::size_t gemm_workspace_bytes(const GemmArguments& arguments);
void gemm(const GemmArguments& arguments, Workspace workspace, cudaStream_t stream);

}  // namespace detail

/// The workspace that `gemm` needs for these operands on the current device; often zero.
template <GemmElement T, class A = Operand<T>, class B = Operand<T>>
std::size_t gemm_workspace_bytes(A a, B b, MatrixView<T> c,
                                 const std::type_identity_t<GemmOptions<T>>& options = {}) {
  return detail::gemm_workspace_bytes(
      detail::gemm_arguments(1, Operand(a), Operand(b), 0, c, options));
}

/// C = alpha op(A) op(B) + beta C + bias, on the current device, queued on `stream`. A and B are
/// each a MatrixView or `transposed(view)`, of one type. C has that type, or is `float`.
///
/// Sums are at least as accurate as f32's. With beta = 0, C is not read. The same call on the same
/// device gives the same bits.
///
/// Throws InputError for a bad stride, mismatched sizes, a C that overlaps an input, or a workspace
/// that is too small or overlaps an operand; UnavailableError on a GPU older than Ampere, or if
/// CUDA refuses the launch.
template <GemmElement T, class A = Operand<T>, class B = Operand<T>>
void gemm(float alpha, A a, B b, float beta, MatrixView<T> c, Workspace workspace,
          cudaStream_t stream = nullptr, const std::type_identity_t<GemmOptions<T>>& options = {}) {
  detail::gemm(detail::gemm_arguments(alpha, Operand(a), Operand(b), beta, c, options), workspace,
               stream);
}

/// The same two, where the path is the only option.
template <GemmElement T, class A = Operand<T>, class B = Operand<T>>
std::size_t gemm_workspace_bytes(A a, B b, MatrixView<T> c, GemmPath path) {
  return gemm_workspace_bytes(a, b, c, GemmOptions<T>{.path = path});
}

template <GemmElement T, class A = Operand<T>, class B = Operand<T>>
void gemm(float alpha, A a, B b, float beta, MatrixView<T> c, Workspace workspace,
          cudaStream_t stream, GemmPath path) {
  gemm(alpha, a, b, beta, c, workspace, stream, GemmOptions<T>{.path = path});
}

}  // namespace headroom
