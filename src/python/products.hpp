#pragma once

#include <cstdint>
#include <optional>

#include "headroom/views.hpp"
#include "python/array.hpp"

namespace headroom::python {

/// A batch of matrices as BLAS takes them. `rows` and `cols` are those that are stored.
struct Matrices {
  const void* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t stride = 0;
  bool is_transposed = false;
  std::int64_t batch_stride = 0;

  template <class T>
  MatrixView<T> stored(std::int64_t member = 0) const {
    return {static_cast<T*>(const_cast<void*>(data)) + member * batch_stride, Rows{rows},
            Cols{cols}, Stride{stride}};
  }

  /// Row i of the matrix that is meant, or else its column i.
  template <class T>
  VectorView<T> line(bool is_row, std::int64_t i = 0, std::int64_t member = 0) const {
    T* const first = stored<T>(member).data;
    return is_row != is_transposed ? VectorView(first + i * stride, Length{cols})
                                   : VectorView(first + i, Length{rows}, Stride{stride});
  }
};

/// The last two axes as matrices, and the others as one batch. Absent if no strides describe that.
std::optional<Matrices> matrices_of(const UntypedTensor& tensor);

/// C = alpha A B + beta C + bias, for each member of a batch. C is not transposed.
struct Products {
  Matrices a{};
  Matrices b{};
  Matrices c{};
  std::int64_t batch = 1;
  const void* bias = nullptr;
  double alpha = 1;
  double beta = 0;
  dlpack::Type type{};
  dlpack::Type output_type{};

  std::int64_t depth() const { return a.is_transposed ? a.rows : a.cols; }

  /// Makes one tall product of a batch that shares its B, where the strides allow.
  void stack_rows();

  bool is_one_gemv() const {
    return batch == 1 && bias == nullptr && type == output_type && depth() > 0 &&
           (c.rows == 1 || c.cols == 1);
  }

  /// Calls `gemv(matrix, x, y)` for a product that is one.
  template <class T>
  void as_gemv(const auto& gemv) const {
    const bool is_row = c.cols != 1;
    const Matrices& matrix = is_row ? b : a;
    gemv(Operand<T>(matrix.stored<T>(), matrix.is_transposed != is_row),
         (is_row ? a : b).line<const T>(is_row), c.line<T>(is_row));
  }
};

/// Throws InputError for a type that the CPU's GEMV does not take.
void multiply_on_cpu(const Products& products);

}  // namespace headroom::python
