#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

namespace headroom {

/// A count of elements whose type says what it counts, so that arguments cannot be swapped.
template <class Meaning>
struct Extent {
  std::int64_t value;
  constexpr explicit Extent(std::int64_t elements) : value(elements) {}
};

using Rows = Extent<struct RowsTag>;
using Cols = Extent<struct ColsTag>;
using Length = Extent<struct LengthTag>;
using Stride = Extent<struct StrideTag>;

/// A row-major matrix in memory that the caller owns: element (r, c) is `data[r * stride + c]`.
template <class T>
struct MatrixView {
  T* data;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t stride;

  constexpr MatrixView(T* first, Rows r, Cols c, Stride s)
      : data(first), rows(r.value), cols(c.value), stride(s.value) {}
  constexpr MatrixView(T* first, Rows r, Cols c) : MatrixView(first, r, c, Stride{c.value}) {}

  template <class Mutable>
    requires std::same_as<const Mutable, T>
  constexpr MatrixView(MatrixView<Mutable> other)
      : data(other.data), rows(other.rows), cols(other.cols), stride(other.stride) {}
};

/// A vector in memory that the caller owns: element i is `data[i * stride]`.
template <class T>
struct VectorView {
  T* data;
  std::int64_t length;
  std::int64_t stride;

  constexpr VectorView(T* first, Length n, Stride s = Stride{1})
      : data(first), length(n.value), stride(s.value) {}

  template <class Mutable>
    requires std::same_as<const Mutable, T>
  constexpr VectorView(VectorView<Mutable> other)
      : data(other.data), length(other.length), stride(other.stride) {}
};

/// BLAS's op(A). Pass a MatrixView, or `transposed(view)`.
template <class T>
struct Operand {
  MatrixView<const T> stored;
  bool is_transposed;

  template <class U>
    requires std::same_as<std::remove_const_t<U>, T>
  constexpr Operand(MatrixView<U> view, bool transpose = false)
      : stored(view), is_transposed(transpose) {}

  constexpr std::int64_t rows() const { return is_transposed ? stored.cols : stored.rows; }
  constexpr std::int64_t cols() const { return is_transposed ? stored.rows : stored.cols; }
};

template <class U>
Operand(MatrixView<U>, bool = false) -> Operand<std::remove_const_t<U>>;

template <class T>
constexpr Operand<std::remove_const_t<T>> transposed(MatrixView<T> view) {
  return {view, true};
}

/// `count` matrices of one shape. The strides are in elements, from one matrix to the next.
struct Batch {
  std::int64_t count = 1;
  std::int64_t input_stride = 0;
  std::int64_t output_stride = 0;
};

/// `count` products of one shape. A stride of zero gives every product the same A or B.
struct GemmBatch {
  std::int64_t count = 1;
  std::int64_t a_stride = 0;
  std::int64_t b_stride = 0;
  std::int64_t c_stride = 0;
};

/// A matrix of any element type, for kernels that move elements without reading them.
struct UntypedMatrix {
  const void* data;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t stride;
  int element_bytes;

  template <class T>
  constexpr UntypedMatrix(MatrixView<T> view)
      : data(view.data),
        rows(view.rows),
        cols(view.cols),
        stride(view.stride),
        element_bytes(sizeof(T)) {}
};

/// An element that a transpose can move.
template <class T>
concept Transposable = std::is_trivially_copyable_v<T> && !std::is_const_v<T> &&
                       (sizeof(T) == 1 || sizeof(T) == 2 || sizeof(T) == 4 || sizeof(T) == 8);

}  // namespace headroom
