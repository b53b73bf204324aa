#include "backends/cuda/verify.hpp"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "kernels/cuda/gpu_test.hpp"

// Right answers come from the host, and are then spoiled as a faulty kernel would spoil them.
namespace headroom::cuda {
namespace {

using Values = std::vector<double>;
using Verify = test::GpuTest;

constexpr CUstream_st* stream = nullptr;
constexpr std::array float_types{DType::f16, DType::bf16, DType::f32, DType::f64};

template <class Visitor>
auto visit_type(DType type, Visitor visit) {
  if (type == DType::u8) return visit(std::uint8_t{});
  if (type == DType::f16) return visit(__half{});
  if (type == DType::bf16) return visit(__nv_bfloat16{});
  return type == DType::f64 ? visit(double{}) : visit(float{});
}

Values values_in(const Array& array) {
  return visit_type(array.type(), [&]<class T>(T) {
    std::vector<T> elements(array.count());
    download(elements.data(), array, array.bytes(), stream);
    Values values;
    values.reserve(elements.size());
    for (const T element : elements) {
      values.push_back(static_cast<std::conditional_t<sizeof(T) == 2, float, double>>(element));
    }
    return values;
  });
}

Verification check_of(const Values& answer, const Array& output, const Check& check) {
  visit_type(output.type(), [&]<class T>(T) {
    std::vector<T> elements;
    elements.reserve(answer.size());
    for (const double value : answer) elements.push_back(static_cast<T>(value));
    test::check_cuda(cudaMemcpy(output.data(), elements.data(), output.bytes(), cudaMemcpyDefault),
                     "upload");
  });
  return check();
}

Array random_array(DType type, std::int64_t count, std::uint64_t seed) {
  return filled_array(type, count, Fill::random, seed, stream);
}

/// Of the first `terms` columns of A and rows of B.
Values product(const Values& a_values, const StridedMatrix& a, const Values& b_values,
               const StridedMatrix& b, std::int64_t terms) {
  Values c(a.rows * b.cols);
  for (std::int64_t i = 0; i < std::ssize(c); ++i) {
    for (std::int64_t k = 0; k < terms; ++k) {
      c[i] += a_values[i / b.cols * a.row_step + k * a.col_step] *
              b_values[k * b.row_step + i % b.cols * b.col_step];
    }
  }
  return c;
}

void expect_only_right_answer_passes(const Values& right, const Array& output, const Check& check) {
  const auto passes = [&](auto spoil) {
    Values answer = right;
    spoil(answer);
    return check_of(answer, output, check).passed;
  };
  EXPECT_TRUE(passes([](Values&) {}));
  EXPECT_FALSE(passes([](Values& v) { v[v.size() / 3] = std::nan(""); }));
  EXPECT_FALSE(
      passes([](Values& v) { v[v.size() / 2] = std::numeric_limits<double>::infinity(); }));
  EXPECT_FALSE(passes([](Values& v) { v[v.size() / 2] += 20; }));
  EXPECT_FALSE(passes([](Values& v) { v.back() += 1; }));
  EXPECT_FALSE(passes([](Values& v) { std::swap(v[0], v[1]); }));
  EXPECT_FALSE(passes([](Values& v) { v.assign(v.size(), 0); }));
  poison(output, stream);
  EXPECT_FALSE(check().passed);
}

TEST_F(Verify, SmallRandomArraysAreUniformAndDependOnTheSeed) {
  for (const DType type : float_types) {
    const Values values = values_in(random_array(type, 20'000, 1));
    const auto count = static_cast<double>(values.size());
    EXPECT_TRUE(std::ranges::all_of(values, [](double value) { return std::abs(value) <= 1; }));
    EXPECT_NEAR(std::reduce(values.begin(), values.end()) / count, 0, 0.02);
    EXPECT_NEAR(std::transform_reduce(values.begin(), values.end(), values.begin(), 0.0) / count,
                1.0 / 3, 0.01);
    EXPECT_EQ(values, values_in(random_array(type, 20'000, 1)));
    EXPECT_NE(values, values_in(random_array(type, 20'000, 2)));
  }
}

TEST_F(Verify, SmallWrongVectorProductsAreCaught) {
  constexpr int rows = 70;
  constexpr int cols = 301;
  for (const DType type : float_types) {
    for (const bool transposed : {false, true}) {
      SCOPED_TRACE(testing::Message() << name_of(type) << (transposed ? " t" : " n"));
      const Array stored = random_array(type, rows * cols, 1);
      const Array x = random_array(type, cols, 2);
      const Array y(type, rows);
      const auto a = StridedMatrix::of(stored.elements(), rows, cols, transposed);
      const auto with_terms = [&](int terms) {
        return product(values_in(stored), a, values_in(x),
                       StridedMatrix::of(x.elements(), cols, 1, false), terms);
      };
      const Check check = vector_product_check(y, a, x, stream);
      expect_only_right_answer_passes(with_terms(cols), y, check);
      EXPECT_FALSE(check_of(with_terms(cols - 4), y, check).passed);
    }
  }
}

TEST_F(Verify, SmallWrongMatrixProductsAreCaught) {
  // More elements than are sampled, so that some faults are left to the projection.
  constexpr int m = 131;
  constexpr int n = 67;
  constexpr int k = 35;
  for (const DType type : float_types) {
    SCOPED_TRACE(name_of(type));
    const Array a_stored = random_array(type, m * k, 1);
    const Array b_stored = random_array(type, k * n, 2);
    const Array c(type, m * n);
    const auto a = StridedMatrix::of(a_stored.elements(), m, k, type == DType::bf16);
    const auto b = StridedMatrix::of(b_stored.elements(), k, n, type == DType::f32);
    const auto with_terms = [&](int terms) {
      return product(values_in(a_stored), a, values_in(b_stored), b, terms);
    };
    const Check check = product_check(c, a, b, accumulator_of(type), stream);
    expect_only_right_answer_passes(with_terms(k), c, check);
    EXPECT_FALSE(check_of(with_terms(k - 1), c, check).passed);
  }
}

TEST_F(Verify, SmallProductInTooLowAPrecisionFailsWithItsError) {
  constexpr int size = 48;
  const Array stored = random_array(DType::f32, size * size, 1);
  const Array c(DType::f32, size * size);
  const auto a = StridedMatrix::of(stored.elements(), size, size, false);
  Values answer = product(values_in(stored), a, values_in(stored), a, size);
  for (double& value : answer) value *= 1.001;
  const Verification verdict = check_of(answer, c, product_check(c, a, a, DType::f32, stream));
  EXPECT_FALSE(verdict.passed);
  EXPECT_NEAR(verdict.error, 0.001, 1e-6);
}

TEST_F(Verify, SmallTransposeWithOneMisplacedElementIsCaught) {
  constexpr int rows = 33;
  constexpr int cols = 70;
  for (const DType type : {DType::u8, DType::f16, DType::f32, DType::f64}) {
    SCOPED_TRACE(name_of(type));
    const Values input = values_in(random_array(type, rows * cols, 1));
    Values answer(input.size());
    for (int i = 0; i < rows * cols; ++i) answer[i % cols * rows + i / cols] = input[i];
    const Array output(type, rows * cols);
    const Check check = permutation_check(
        output, Permutation({.op = Op::transpose, .shape = {rows, cols}}), Fill::random, 1, stream);

    EXPECT_TRUE(check_of(answer, output, check).passed);
    EXPECT_FALSE(check_of(input, output, check).passed);
    answer.back() = answer.front();
    const Verification verdict = check_of(answer, output, check);
    EXPECT_FALSE(verdict.passed);
    EXPECT_DOUBLE_EQ(verdict.error, 1.0 / (rows * cols));
    poison(output, stream);
    EXPECT_EQ(check().error, 1);
  }
}

TEST_F(Verify, SmallFmaChainsWithTheWrongNumberOfStepsAreCaught) {
  for (const DType type : {DType::f32, DType::f64}) {
    const FmaJob job{.threads = 77, .chains = 3, .steps = 200, .scale = 0x1p-9 - 1, .offset = 0.25};
    const Array input = random_array(type, job.threads * job.chains, 1);
    const Array output(type, input.count());
    const Check check = fma_check(output, input, job, stream);
    for (const int steps : {0, 198, 199, 200, 201}) {
      FmaJob done = job;
      done.steps = steps;
      launch_fma(done, input.elements(), output.elements(), 32, stream);
      EXPECT_EQ(check().passed, steps == job.steps) << steps << " steps in " << name_of(type);
    }
  }
}

}  // namespace
}  // namespace headroom::cuda
