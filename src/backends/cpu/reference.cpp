#include "backends/cpu/reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "backends/cpu/buffer.hpp"
#include "backends/cpu/loops.hpp"

namespace headroom::cpu {
namespace {

/// The largest error so far. A NaN counts as the largest possible, which can still be saved.
class WorstError {
 public:
  void add(double actual, double expected, double typical) {
    const double error = std::abs(actual - expected) / typical;
    worst_ = std::max(worst_, std::isfinite(error) ? error : std::numeric_limits<double>::max());
  }

  /// Rounding errors add like a random walk.
  template <class T>
  Verification after_roundings(double count) const {
    return {worst_ <= 16 * std::numeric_limits<T>::epsilon() * std::sqrt(count), worst_};
  }

 private:
  double worst_ = 0;
};

/// The standard deviation of a sum of products of numbers uniform in [-1, 1].
double typical_sum(std::int64_t terms) { return std::sqrt(static_cast<double>(terms)) / 3; }

template <class T>
double element(Operand<T> a, std::int64_t row, std::int64_t col) {
  return a.stored.data[a.is_transposed ? col * a.stored.stride + row : row * a.stored.stride + col];
}

template <class T, class X>
std::vector<double> multiply(Operand<T> a, const X* x) {
  std::vector<double> y(a.rows());
  for (std::int64_t row = 0; row < a.stored.rows; ++row) {
    const T* values = a.stored.data + row * a.stored.stride;
    if (a.is_transposed) {
      const double weight = x[row];
      for (std::int64_t col = 0; col < a.stored.cols; ++col) y[col] += weight * values[col];
    } else {
      double sum = 0;
      for (std::int64_t col = 0; col < a.stored.cols; ++col) sum += double{x[col]} * values[col];
      y[row] = sum;
    }
  }
  return y;
}

}  // namespace

template <class T>
Verification check_gemv(Operand<T> a, const T* x, const T* y) {
  const std::vector<double> expected = multiply(a, x);
  WorstError worst;
  for (std::int64_t i = 0; i < a.rows(); ++i) worst.add(y[i], expected[i], typical_sum(a.cols()));
  return worst.after_roundings<T>(static_cast<double>(a.cols()));
}

template <class T>
Verification check_gemm(Operand<T> a, Operand<T> b, MatrixView<const T> c) {
  std::vector<double> signs(c.cols);
  for (std::int64_t i = 0; i < c.cols; ++i) signs[i] = random_bits(0, i) % 2 == 0 ? 1 : -1;
  const std::vector<double> expected = multiply(a, multiply(b, signs.data()).data());
  const std::vector<double> actual = multiply(Operand<T>(c), signs.data());
  WorstError worst;
  for (std::int64_t i = 0; i < c.rows; ++i) {
    worst.add(actual[i], expected[i], typical_sum(a.cols() * c.cols));
  }

  constexpr int sampled_elements = 256;
  for (int sample = 0; sample < sampled_elements; ++sample) {
    const auto row = static_cast<std::int64_t>(random_bits(1, sample) % c.rows);
    const auto col = static_cast<std::int64_t>(random_bits(2, sample) % c.cols);
    double sum = 0;
    for (std::int64_t i = 0; i < a.cols(); ++i) sum += element(a, row, i) * element(b, i, col);
    worst.add(c.data[row * c.stride + col], sum, typical_sum(a.cols()));
  }
  // In float64 the check's own sums along a row of C round as much as the product does.
  return worst.after_roundings<T>(
      static_cast<double>(a.cols() + (std::is_same_v<T, double> ? c.cols : 0)));
}

template <class T>
Verification check_fma(const T* input, const T* output, std::int64_t count, std::int64_t steps) {
  const double fixed_point = fma_addend / (1 - fma_factor);
  const double decay = std::pow(fma_factor, static_cast<double>(steps));
  WorstError worst;
  for (std::int64_t i = 0; i < count; ++i) {
    worst.add(output[i], fixed_point + decay * (input[i] - fixed_point), 1);
  }
  return worst.after_roundings<T>(static_cast<double>(steps));
}

template <class T>
Verification check_permutation(const T* input, const T* output, const Permutation& permutation) {
  // A stretch of the last axis is short enough that the lines it reads stay cached for the next.
  constexpr std::int64_t stretch = 64;
  const std::int64_t length = permutation.output_sizes[permutation.rank - 1];
  const std::int64_t stride = permutation.input_strides[permutation.rank - 1];
  const std::int64_t rows = permutation.count / length;
  std::int64_t wrong = 0;
#pragma omp parallel for reduction(+ : wrong)
  for (std::int64_t piece = 0; piece < rows * ((length + stretch - 1) / stretch); ++piece) {
    const std::int64_t column = piece / rows * stretch;
    const std::int64_t first = piece % rows * length + column;
    const T* source = input + permutation.source_of(first);
    for (std::int64_t i = 0; i < std::min(stretch, length - column); ++i) {
      wrong += source[i * stride] != output[first + i];
    }
  }
  return {wrong == 0, static_cast<double>(wrong) / static_cast<double>(permutation.count)};
}

template Verification check_permutation(const std::uint8_t*, const std::uint8_t*,
                                        const Permutation&);
template Verification check_permutation(const std::uint16_t*, const std::uint16_t*,
                                        const Permutation&);
template Verification check_permutation(const std::uint32_t*, const std::uint32_t*,
                                        const Permutation&);
template Verification check_permutation(const std::uint64_t*, const std::uint64_t*,
                                        const Permutation&);
template Verification check_gemv(Operand<float>, const float*, const float*);
template Verification check_gemv(Operand<double>, const double*, const double*);
template Verification check_gemm(Operand<float>, Operand<float>, MatrixView<const float>);
template Verification check_gemm(Operand<double>, Operand<double>, MatrixView<const double>);
template Verification check_fma(const float*, const float*, std::int64_t, std::int64_t);
template Verification check_fma(const double*, const double*, std::int64_t, std::int64_t);

}  // namespace headroom::cpu
