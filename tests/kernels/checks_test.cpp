#include "kernels/checks.hpp"

#include <gmock/gmock.h>

#include <functional>
#include <random>
#include <set>
#include <string>

#include "headroom/error.hpp"

namespace headroom::kernels {
namespace {

using std::int64_t;
using testing::HasSubstr;

/// The checks never touch the elements, so any address will do.
UntypedMatrix at(int64_t element, int64_t rows, int64_t cols, int64_t stride) {
  return MatrixView(reinterpret_cast<float*>((1 << 20) + element * 4), Rows{rows}, Cols{cols},
                    Stride{stride});
}
UntypedMatrix at(int64_t element, int64_t rows, int64_t cols) {
  return at(element, rows, cols, cols);
}

std::string complaint(const std::function<void()>& check) {
  try {
    check();
    return "";
  } catch (const InputError& error) {
    return error.what();
  }
}

std::string of_transpose(UntypedMatrix input, UntypedMatrix output, Batch batch = {}) {
  return complaint([&] { check_transpose(input, output, batch); });
}

std::string of_gemv(UntypedMatrix a, bool transposed, UntypedMatrix x, UntypedMatrix y) {
  return complaint([&] { check_gemv(a, transposed, x, y); });
}

TEST(Checks, ABadMatrixIsNamedWithItsValues) {
  const UntypedMatrix output = at(1000, 3, 2);
  EXPECT_EQ(of_transpose(at(0, 2, 3), output), "");
  EXPECT_EQ(of_transpose(at(0, 2, 3, 2), output),
            "headroom::transpose: the input has stride 2; it must be at least 3");
  EXPECT_THAT(of_transpose(at(0, -2, 3), output), HasSubstr("-2x3; sizes cannot be negative"));
  EXPECT_THAT(of_transpose(at(0, 2, 3, INT64_MAX), output), HasSubstr("any address space"));
  EXPECT_THAT(of_transpose(at(0, 3, 2), output), HasSubstr("must be 2x3, not 3x2"));

  UntypedMatrix moved = at(0, 2, 3);
  moved.data = static_cast<const char*>(moved.data) + 2;
  EXPECT_THAT(of_transpose(moved, output), HasSubstr("align it to its 4-byte elements"));
  moved.data = nullptr;
  EXPECT_THAT(of_transpose(moved, output), HasSubstr("its pointer is null"));
  moved.rows = 0;
  EXPECT_EQ(of_transpose(moved, at(0, 3, 0)), "");
}

TEST(Checks, GemvVectorsMustFitAndYMustStandApart) {
  const UntypedMatrix a = at(0, 2, 3, 4);
  EXPECT_EQ(of_gemv(a, false, at(100, 3, 1), at(200, 2, 1)), "");
  EXPECT_THAT(of_gemv(a, true, at(100, 3, 1), at(200, 2, 1)),
              HasSubstr("op(A) is 3x2, so x needs 2 elements and y 3; they have 3 and 2"));
  EXPECT_THAT(of_gemv(a, false, at(100, 3, 1, 0), at(200, 2, 1)), HasSubstr("x has stride 0"));
  EXPECT_THAT(of_gemv(a, false, at(100, 3, 1), at(102, 2, 1)), HasSubstr("overlaps x"));
  EXPECT_THAT(of_gemv(a, false, at(100, 3, 1), at(2, 2, 1, 4)), HasSubstr("overlaps A"));
  EXPECT_EQ(of_gemv(a, false, at(0, 3, 1), at(3, 2, 1, 4)), "") << "y in A's padding, x in A";
}

TEST(Checks, GemmSizesMustAgree) {
  const auto of_gemm = [](bool a_transposed, int64_t c_element) {
    return complaint(
        [&] { check_gemm(at(0, 2, 5), a_transposed, at(50, 3, 5), true, at(c_element, 2, 3)); });
  };
  EXPECT_EQ(of_gemm(false, 100), "");
  EXPECT_THAT(of_gemm(true, 100), HasSubstr("op(A) is 5x2, op(B) is 5x3 and C is 2x3"));
  EXPECT_THAT(of_gemm(false, 64), HasSubstr("overlaps B"));
}

TEST(Checks, ABatchMayShareItsInputButNotItsOutput) {
  const UntypedMatrix input = at(0, 2, 3);
  EXPECT_EQ(of_transpose(input, at(100, 3, 2), {4, 0, 6}), "");
  EXPECT_EQ(of_transpose(input, at(100, 3, 2, 8), {4, 6, 2}), "") << "side by side";
  EXPECT_THAT(of_transpose(input, at(100, 3, 2), {4, 6, 5}), HasSubstr("at least 6"));
  EXPECT_THAT(of_transpose(input, at(20, 3, 2), {4, 6, 6}), HasSubstr("overlaps the input batch"));
  EXPECT_THAT(of_transpose(input, at(100, 3, 2), {4, -6, 6}), HasSubstr("stride is -6"));
  EXPECT_THAT(of_transpose(input, at(100, 3, 2), {-1, 6, 6}), HasSubstr("has -1 matrices"));
}

UntypedTensor tensor_at(int64_t element, const PerAxis& sizes, const PerAxis& strides) {
  return {at(element, 1, 1).data, sizes, strides, sizeof(float)};
}

TEST(Checks, ABadPermutationIsNamedWithItsValues) {
  const UntypedTensor input = tensor_at(0, {2, 3, 4}, {12, 4, 1});
  const auto of_permute = [&](const UntypedTensor& output, const PerAxis& order = {2, 0, 1}) {
    return complaint([&] { check_permute(input, output, order); });
  };
  const UntypedTensor output = tensor_at(24, {4, 2, 3}, {6, 3, 1});
  EXPECT_EQ(of_permute(output), "");
  EXPECT_THAT(of_permute(output, {2, 0, 0}), HasSubstr("order is 2,0,0; it must name each"));
  EXPECT_THAT(of_permute(output, {1, 0}), HasSubstr("the input's 3 axes"));
  EXPECT_THAT(of_permute(output, {1, 2, 0}), HasSubstr("must be 3x4x2, not 4x2x3"));
  EXPECT_THAT(of_permute(tensor_at(24, {4, 2, 3}, {6, 3})), HasSubstr("one stride for each size"));
  EXPECT_THAT(of_permute(tensor_at(24, {4, -2, 3}, {6, 3, 1})), HasSubstr("cannot be negative"));
  EXPECT_THAT(of_permute(tensor_at(24, {4, 2, 3}, {INT64_MIN, 3, 1})), HasSubstr("address space"));
  EXPECT_THAT(of_permute(tensor_at(24, {4, 2, 3}, {5, 3, 1})), HasSubstr("5,3,1, so its elements"));
  EXPECT_THAT(of_permute(tensor_at(23, {4, 2, 3}, {6, 3, 1})),
              HasSubstr("overlaps the input (2x3x4"));
  EXPECT_THAT(of_permute({nullptr, {4, 2, 3}, {6, 3, 1}, 4}), HasSubstr("pointer is null"));
  EXPECT_THAT(of_permute({output.data, {4, 2, 3}, {6, 3, 1}, 2}), HasSubstr("of one type"));
  EXPECT_THAT(of_permute({output.data, {4, 2, 3}, {6, 3, 1}, 17}), HasSubstr("must have 1 to 16"));
  EXPECT_THAT(complaint([] { PerAxis(std::vector<int>(9)).size(); }), HasSubstr("has 9 axes"));
  EXPECT_NO_THROW(check_permute(tensor_at(0, {5, 2, 3}, {12, 3, 1}),
                                tensor_at(6, {5, 3, 2}, {12, 2, 1}), {0, 2, 1}))
      << "side by side";
}

TEST(Checks, NoOverlapOfTensorsPasses) {
  std::minstd_rand engine(1);
  const auto below = [&](int64_t limit) { return static_cast<int64_t>(engine()) % limit; };
  int passed = 0;
  for (int trial = 0; trial < 20'000; ++trial) {
    const PerAxis sizes{1 + below(3), 1 + below(3), 1 + below(3)};
    const PerAxis from{below(41) - 20, below(13) - 6, below(5) - 2};
    const PerAxis to{below(2) == 0 ? from[0] : below(41) - 20, below(13) - 6, below(5) - 2};
    const int64_t distance = below(60) - 30;
    if (!complaint([&] {
           check_permute(tensor_at(0, sizes, from), tensor_at(distance, sizes, to), {0, 1, 2});
         }).empty()) {
      continue;
    }
    ++passed;
    std::set<int64_t> touched;
    for (const bool writes : {false, true}) {
      const PerAxis& strides = writes ? to : from;
      for (int64_t i = 0; i < sizes[0] * sizes[1] * sizes[2]; ++i) {
        const int64_t element = (writes ? distance : 0) + i % sizes[0] * strides[0] +
                                i / sizes[0] % sizes[1] * strides[1] +
                                i / sizes[0] / sizes[1] * strides[2];
        ASSERT_TRUE(touched.insert(element).second || !writes) << "trial " << trial;
      }
    }
  }
  EXPECT_GT(passed, 2000);
}

TEST(Checks, AWorkspaceMustBeLargeEnoughAlignedAndApart) {
  const auto of_workspace = [](std::intptr_t address, std::size_t bytes, std::size_t needed) {
    return complaint([&] {
      check_workspace("gemv", {reinterpret_cast<void*>(address), bytes}, needed, {at(0, 8, 16)});
    });
  };
  EXPECT_EQ(of_workspace(0, 0, 0), "");
  EXPECT_EQ(of_workspace(256, 8, 8), "");
  EXPECT_THAT(of_workspace(256, 7, 8), HasSubstr("has 7 bytes and this call needs 8"));
  EXPECT_THAT(of_workspace(0, 8, 8), HasSubstr("has 0 bytes"));
  EXPECT_THAT(of_workspace(128, 8, 8), HasSubstr("align it to 256"));
  constexpr std::intptr_t operand = 1 << 20;
  EXPECT_EQ(of_workspace(operand - 256, 4096, 256), "") << "only the needed bytes count";
  EXPECT_THAT(of_workspace(operand - 256, 4096, 260), HasSubstr("overlaps an operand (8x16 at"));
  EXPECT_THAT(of_workspace(operand + 256, 8, 8), HasSubstr("overlaps an operand"));
  EXPECT_EQ(of_workspace(operand + 512, 8, 8), "");
}

TEST(Checks, NoOverlapPassesAndEqualStridesAreJudgedExactly) {
  std::minstd_rand engine(1);
  const auto below = [&](int64_t limit) { return static_cast<int64_t>(engine()) % limit; };
  for (int trial = 0; trial < 3000; ++trial) {
    const int64_t rows = 1 + below(4);
    const int64_t cols = 1 + below(4);
    const int64_t in_stride = 4 + below(6);
    const int64_t out_stride = below(2) == 0 ? in_stride : 4 + below(6);
    const int64_t distance = below(80) - 40;
    const Batch batch{1 + below(3), below(30), below(30)};

    std::set<int64_t> read;
    std::set<int64_t> written;
    bool overlaps = false;
    for (int64_t i = 0; i < batch.count * rows * cols; ++i) {
      const int64_t member = i / (rows * cols), row = i / cols % rows, col = i % cols;
      read.insert(member * batch.input_stride + row * in_stride + col);
      overlaps |=
          !written.insert(distance + member * batch.output_stride + col * out_stride + row).second;
    }
    for (const int64_t element : written) overlaps |= read.contains(element);

    const bool refused =
        !of_transpose(at(0, rows, cols, in_stride), at(distance, cols, rows, out_stride), batch)
             .empty();
    if (overlaps || (batch.count == 1 && in_stride == out_stride)) {
      ASSERT_EQ(refused, overlaps) << "trial " << trial;
    }
  }
}

}  // namespace
}  // namespace headroom::kernels
