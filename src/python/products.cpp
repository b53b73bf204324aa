#include "python/products.hpp"

#include <algorithm>

#include "headroom/cpu.hpp"
#include "kernels/checks.hpp"

namespace headroom::python {
namespace {

/// There is no GEMM for the CPU, so each row of C is a GEMV.
template <class T>
void multiply_by_rows(const Products& p) {
  const auto alpha = static_cast<T>(p.alpha);
  const auto beta = static_cast<T>(p.beta);
  if (p.is_one_gemv()) {
    return p.as_gemv<T>([&](auto a, auto x, auto y) { cpu::gemv<T>(alpha, a, x, beta, y); });
  }
  const auto* const bias = static_cast<const T*>(p.bias);
  std::optional<UntypedMatrix> bias_column;
  if (bias != nullptr) bias_column = MatrixView(bias, Rows{p.c.cols}, Cols{1});
  kernels::check_gemm(p.a.stored<T>(), p.a.is_transposed, p.b.stored<T>(), p.b.is_transposed,
                      p.c.stored<T>(),
                      {p.batch, p.a.batch_stride, p.b.batch_stride, p.c.batch_stride}, bias_column);
  for (std::int64_t member = 0; member < p.batch; ++member) {
    const Operand<T> b_transposed(p.b.stored<T>(member), !p.b.is_transposed);
    for (std::int64_t row = 0; row < p.c.rows; ++row) {
      const VectorView<T> y = p.c.line<T>(true, row, member);
      for (std::int64_t i = 0; i < y.length; ++i) {
        y.data[i] = (beta == 0 ? 0 : beta * y.data[i]) + (bias == nullptr ? 0 : bias[i]);
      }
      cpu::gemv<T>(alpha, b_transposed, p.a.line<const T>(true, row, member), 1, y);
    }
  }
}

}  // namespace

std::optional<Matrices> matrices_of(const UntypedTensor& tensor) {
  const int last = tensor.sizes.size() - 1;
  const bool is_empty = kernels::has_no_elements(tensor);
  const auto stored_as = [&](int slow, int fast) -> std::optional<Matrices> {
    const std::int64_t rows = tensor.sizes[slow];
    const std::int64_t cols = tensor.sizes[fast];
    const std::int64_t packed = std::max<std::int64_t>(cols, 1);
    const std::int64_t stride = rows == 1 || is_empty ? packed : tensor.strides[slow];
    if (stride < packed || !(cols == 1 || is_empty || tensor.strides[fast] == 1)) return {};
    return Matrices{tensor.data, rows, cols, stride, slow == last};
  };
  std::optional<Matrices> matrices = stored_as(last - 1, last);
  if (!matrices) matrices = stored_as(last, last - 1);
  if (!matrices || is_empty) return matrices;

  std::int64_t members = 1;
  for (int axis = last - 2; axis >= 0; --axis) {
    if (tensor.sizes[axis] == 1) continue;
    if (members == 1) matrices->batch_stride = tensor.strides[axis];
    if (tensor.strides[axis] < 0 || tensor.strides[axis] != members * matrices->batch_stride) {
      return std::nullopt;
    }
    members *= tensor.sizes[axis];
  }
  return matrices;
}

void Products::stack_rows() {
  const auto stacks = [](const Matrices& m) {
    return !m.is_transposed &&
           (m.rows == 1 ? m.batch_stride >= m.stride : m.batch_stride == m.rows * m.stride);
  };
  if (batch == 1 || b.batch_stride != 0 || !stacks(a) || !stacks(c)) return;
  for (Matrices* m : {&a, &c}) {
    m->stride = std::exchange(m->batch_stride, 0) / m->rows;
    m->rows *= batch;
  }
  batch = 1;
}

void multiply_on_cpu(const Products& products) {
  if (products.type == dlpack::f32) return multiply_by_rows<float>(products);
  if (products.type == dlpack::f64) return multiply_by_rows<double>(products);
  throw InputError("the arrays are " + type_text(products.type) +
                   "; on the cpu they must be float32 or float64");
}

}  // namespace headroom::python
