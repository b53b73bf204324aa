#include "model/work.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "headroom/error.hpp"
#include "model/peaks.hpp"

namespace headroom {
namespace {

TEST(Work, CountsEachOperandInItsOwnType) {
  Problem problem{.op = Op::gemm,
                  .dtype = DType::f16,
                  .shape = {2, 30, 500},
                  .batch = 7,
                  .weight_dtype = DType::i4,
                  .output_dtype = DType::f32};
  EXPECT_EQ(work_of(problem)->flops, Flops{2 * 2 * 30 * 500 * 7});
  EXPECT_EQ(work_of(problem)->read, Bytes{7 * (2 * 1000 + 7500)});
  EXPECT_EQ(work_of(problem)->written, Bytes{7 * 4 * 60});
  problem.strides = {{}, {.batch = 0}};
  EXPECT_EQ(work_of(problem)->read, Bytes{7 * 2 * 1000 + 7500});
  EXPECT_EQ(bytes_formula(problem), "2 x 2 x 500 x 7 + 0.5 x 500 x 30 + 4 x 2 x 30 x 7");

  problem = {.op = Op::gemv, .dtype = DType::f16, .shape = {30, 500}, .weight_dtype = DType::i4};
  EXPECT_EQ(work_of(problem)->read, Bytes{7500 + 2 * 500});
  EXPECT_EQ(work_of(problem)->written, Bytes{2 * 30});
}

TEST(Work, OfABatchIsThatOfItsMembers) {
  EXPECT_TRUE(rc::check([] {
    const Op op = *rc::gen::element(Op::gemm, Op::gemv, Op::transpose, Op::permute, Op::copy);
    Problem problem{
        .op = op,
        .dtype = static_cast<DType>(*rc::gen::inRange<std::size_t>(0, spellings(DType{}).size())),
        .shape = *rc::gen::container<Shape>(rank_of(op), rc::gen::inRange<std::int64_t>(1, 1000))};
    const Work one = *work_of(problem);
    problem.batch = *rc::gen::inRange(1, 1000);
    RC_ASSERT(work_of(problem)->bytes() == one.bytes() * static_cast<double>(problem.batch));
    RC_ASSERT(work_of(problem)->flops == one.flops * static_cast<double>(problem.batch));
  }));
}

TEST(Work, AGemmIsHeldToATensorUnitUnlessThereIsNone) {
  const auto unit_on = [](Capability capability, DType dtype) {
    DeviceRecord device{.spec = {capability, 10, Hertz{1e9}}};
    device.peaks = peaks_of(device.spec);
    return math_unit_of({.op = Op::gemm, .dtype = dtype}, device);
  };
  EXPECT_EQ(unit_on({9, 0}, DType::e5m2), MathUnit::tensor_fp8);
  EXPECT_EQ(unit_on({9, 0}, DType::i8), MathUnit::tensor_int8);
  EXPECT_EQ(unit_on({12, 1}, DType::f16), MathUnit::tensor_fp16);  // Its rate is unknown.
  EXPECT_EQ(unit_on({6, 0}, DType::f16), MathUnit::fp32);
  EXPECT_EQ(unit_on({9, 0}, DType::i4), std::nullopt);
}

TEST(Work, APermuteNamesEachAxisOnce) {
  Problem problem{
      .op = Op::permute, .dtype = DType::bf16, .shape = {8, 10, 12, 64}, .order = {0, 2, 1, 3}};
  EXPECT_EQ(work_of(problem)->bytes(), Bytes{2 * 2 * 8 * 10 * 12 * 64});
  for (const std::vector<int>& order : {std::vector{0, 2, 1}, {0, 1, 1, 3}, {1, 2, 3, 4}}) {
    problem.order = order;
    EXPECT_THROW(work_of(problem), InputError);
  }
  EXPECT_NO_THROW(require_rank(Op::permute, Shape(1, 5)));
  EXPECT_THROW(require_rank(Op::permute, Shape(9, 2)), InputError);
}

}  // namespace
}  // namespace headroom
