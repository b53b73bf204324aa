#pragma once

#include <cstdint>

#include "headroom/problem.hpp"

// nvcc parses a file once for each architecture and twice more, and <functional>, <memory> and
// <string> triple that time. So this folder takes plain data, and leaves its callers to own memory
// and to check for errors.
namespace headroom::cuda {

inline constexpr int warp_threads = 32;

/// What sums are kept in, unless the problem asks for less.
constexpr DType accumulator_of(DType type) { return type == DType::f64 ? DType::f64 : DType::f32; }

/// Device memory as a kernel sees it: elements whose type is known only at run time.
struct Elements {
  void* data = nullptr;
  DType type = DType::u8;
  std::int64_t count = 0;
};

/// Calls `visit` with the elements as a pointer to unsigned integers of their width.
template <class Visitor>
void visit_as_words(Elements elements, Visitor visit) {
  switch (size_of(elements.type)) {
    case 1:
      return visit(static_cast<std::uint8_t*>(elements.data));
    case 2:
      return visit(static_cast<std::uint16_t*>(elements.data));
    case 4:
      return visit(static_cast<std::uint32_t*>(elements.data));
    default:
      return visit(static_cast<std::uint64_t*>(elements.data));
  }
}

/// A matrix as it enters a product: element (r, c) is at `r * row_step + c * col_step`.
struct StridedMatrix {
  Elements elements;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t row_step = 0;
  std::int64_t col_step = 0;

  /// A batch's matrices lie one after the other.
  constexpr std::int64_t members() const { return elements.count / (rows * cols); }

  /// Of elements that hold the matrix, or else its transpose, row-major with no padding.
  static StridedMatrix of(Elements stored, std::int64_t rows, std::int64_t cols, bool transposed) {
    return {stored, rows, cols, transposed ? 1 : cols, transposed ? rows : 1};
  }
};

}  // namespace headroom::cuda
