#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "headroom/gemm.hpp"
#include "kernels/gemm/plan.hpp"

// `gemm` with the plan left to the caller, so that tests can reach every plan.
namespace headroom::kernels {

using detail::GemmType;

constexpr int bytes_of(GemmType type) { return type == GemmType::f32 ? 4 : 2; }

/// A batch of row-major matrices. Strides are in elements.
struct GemmMatrix {
  void* data;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t stride;
  std::int64_t batch_stride;  ///< Zero if there is only one.
  GemmType type;

  template <class T>
  constexpr T* at(std::int64_t member, std::int64_t row, std::int64_t col) const {
    return static_cast<T*>(data) + member * batch_stride + row * stride + col;
  }

  /// As InputLayout::alignment.
  int alignment() const;
};

/// A or B as it is stored. It is only read.
struct GemmInput : GemmMatrix {
  bool k_major;  ///< Its rows run along k, as those of A and of a transposed B do.

  constexpr std::int64_t depth() const { return k_major ? cols : rows; }
  /// m or n.
  constexpr std::int64_t vectors() const { return k_major ? rows : cols; }
};

/// C, and how sums become its elements.
struct GemmOutput : GemmMatrix {
  float alpha;
  float beta;
  const void* bias = nullptr;

  /// As TMA's stores need.
  bool is_whole_vectors() const { return alignment() >= 16 && cols * bytes_of(type) % 16 == 0; }
};

struct GemmCall {
  GemmInput a;
  GemmInput b;
  GemmOutput c;
  std::int64_t batch = 1;

  GemmShape shape() const;
};

/// Throws InputError.
GemmCall checked_call(const detail::GemmArguments& arguments);

/// `current_gpu_traits`, with what only GEMM needs. Throws UnavailableError before Ampere.
GpuTraits current_gemm_traits();

/// The plan that `gemm` uses for this shape on the current device.
GemmPlan current_gemm_plan(const GemmShape& shape, GemmPath path,
                           std::size_t workspace_cap = GemmOptions<float>{}.workspace_cap);

/// Queues a call whose arguments have been checked, whose sizes are not zero, and whose plan is for
/// the whole of it.
void launch_gemm(GemmCall call, const GemmPlan& plan, void* workspace, cudaStream_t stream);

}  // namespace headroom::kernels
