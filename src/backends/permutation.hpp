#pragma once

#include <cstdint>

#include "headroom/problem.hpp"

namespace headroom {

/// Which element of a packed input each element of a packed output must hold. It is plain data, for
/// the checks on both devices, and shares no code with the kernels.
struct Permutation {
  int rank = 0;
  std::int64_t count = 1;
  std::int64_t output_sizes[max_axes]{};
  std::int64_t input_strides[max_axes]{};  ///< Along the output's axes.

  /// Of a permute, or a batch of transposes.
  explicit Permutation(const Problem& problem) {
    const bool is_transpose = problem.op == Op::transpose;
    const Shape sizes =
        is_transpose ? Shape{problem.batch, problem.shape[0], problem.shape[1]} : problem.shape;
    for (const int axis : is_transpose ? std::vector{0, 2, 1} : problem.order) {
      count *= output_sizes[rank] = sizes[axis];
      input_strides[rank] = 1;
      for (std::size_t inner = axis + 1; inner < sizes.size(); ++inner)
        input_strides[rank] *= sizes[inner];
      ++rank;
    }
  }

  Shape output_shape() const { return {output_sizes, output_sizes + rank}; }

  constexpr std::int64_t source_of(std::int64_t index) const {
    std::int64_t source = 0;
    for (int axis = rank - 1; axis >= 0; --axis) {
      source += index % output_sizes[axis] * input_strides[axis];
      index /= output_sizes[axis];
    }
    return source;
  }
};

}  // namespace headroom
