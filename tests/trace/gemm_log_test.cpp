#include "trace/gemm_log.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "trace/gemm_row.hpp"

namespace headroom::trace {
namespace {

// As cuBLASLt 13.1 logs PyTorch's linear, bmm and mv.
constexpr std::string_view linear =
    "A=0X7FF47A000000 Adesc=[type=R_16F rows=768 cols=50257 ld=768] B=0X7FF49E800000 "
    "Bdesc=[type=R_16F rows=768 cols=8192 ld=768] C=0X7FF448000000 Cdesc=[type=R_16F rows=50257 "
    "cols=8192 ld=50257] D=0X7FF448000000 Ddesc=[type=R_16F rows=50257 cols=8192 ld=50257] "
    "computeDesc=[computeType=COMPUTE_32F scaleType=R_32F transa=OP_T smCountTarget=132] "
    "algo=[algoId=24 tile=MATMUL_TILE_128x128] workSpace=0X7FF442000000 beta=0 stream=0X0";
constexpr std::string_view batched =
    "A=0X7FF479518A00 Adesc=[type=R_16F rows=128 cols=256 ld=128 batchCount=8 "
    "stridedBatchOffset=32768] B=0X7FF40C000000 Bdesc=[type=R_16F rows=256 cols=512 ld=256 "
    "batchCount=8 stridedBatchOffset=131072] D=0X7FF43D200000 Ddesc=[type=R_16F rows=128 cols=512 "
    "ld=128 batchCount=8 stridedBatchOffset=65536] computeDesc=[computeType=COMPUTE_32F]";
constexpr std::string_view by_vector =
    "A=0X7FF479400000 Adesc=[type=R_32F rows=1 cols=512 ld=1] B=0X7FF40C000000 Bdesc=[type=R_32F "
    "rows=512 cols=1024 ld=512] D=0X7FF479400800 Ddesc=[type=R_32F rows=1 cols=1024 ld=1] "
    "computeDesc=[computeType=COMPUTE_32F scaleType=R_32F]";

Result row_of(std::string_view message) {
  Result row;
  Traced traced;
  describe_gemm(parse_gemm_log(message).value(), row, traced);
  row.traced = std::make_shared<Traced>(traced);
  return row;
}

std::string square_of(std::string_view type, std::string_view compute, int address = 256) {
  const std::string layout = fmt::format("[type={} rows=64 cols=64 ld=64]", type);
  return fmt::format(
      "A=0X{:X} Adesc={} B=0X100 Bdesc={} D=0X200 Ddesc={} computeDesc=[computeType={}]", address,
      layout, layout, layout, compute);
}

TEST(GemmLog, GivesTheShapeThatPyTorchWasAskedFor) {
  const Result row = row_of(linear);
  EXPECT_EQ(row.problem,
            (Problem{Op::gemm, DType::f16, DType::f32, Layout::nt, {8192, 50257, 768}}));
  EXPECT_EQ(row.flops->value, 2.0 * 8192 * 50257 * 768);
  EXPECT_EQ(row.traced->gemm->stride_alignment, 2U);
  EXPECT_EQ(row.traced->gemm->address_alignment, 16U);
}

TEST(GemmLog, CountsTheWholeBatch) {
  const Result row = row_of(batched);
  EXPECT_EQ(row.problem.shape, (Shape{512, 128, 256}));
  EXPECT_EQ(row.flops->value, 8 * 2.0 * 512 * 128 * 256);
  EXPECT_EQ(row.bytes->value, 8 * 2.0 * (32768 + 131072 + 65536));
}

TEST(GemmLog, AVectorHasNoStrideToAlign) {
  EXPECT_EQ(row_of(by_vector).traced->gemm->stride_alignment, 16U);
}

TEST(GemmLog, NamesEveryType) {
  EXPECT_EQ(row_of(square_of("R_16BF", "COMPUTE_32F")).problem.dtype, DType::bf16);
  EXPECT_EQ(row_of(square_of("R_32F", "COMPUTE_32F_FAST_TF32")).problem.dtype, DType::tf32);
  EXPECT_FALSE(row_of(square_of("R_32F", "COMPUTE_32F_EMULATED_16BFX9")).problem.dtype);
  EXPECT_EQ(row_of(square_of("R_8F_E4M3", "COMPUTE_32F")).problem.dtype, DType::e4m3);
  const Result complex = row_of(square_of("C_32F", "COMPUTE_32F", 0x108));
  EXPECT_EQ(complex.problem.dtype, DType::complex_f32);
  EXPECT_EQ(complex.traced->gemm->address_alignment, 8U);
  EXPECT_EQ(complex.flops->value, 8.0 * 64 * 64 * 64);
}

TEST(GemmLog, RefusesSizesThatDisagree) {
  std::string message(linear);
  message.erase(message.find("transa=OP_T"), 11);
  EXPECT_FALSE(parse_gemm_log(message));
  EXPECT_FALSE(parse_gemm_log("transformDesc=[scaleType=R_32F] A=0X100 Adesc=[type=R_32F]"));
}

RC_GTEST_PROP(GemmLog, FindsTheSameWorkInEveryOrder,
              (bool row_a, bool row_b, bool row_d, bool t_a, bool t_b)) {
  const auto size = rc::gen::inRange<std::int64_t>(1, 100'000);
  const std::int64_t m = *size;
  const std::int64_t n = *size;
  const std::int64_t k = *size;
  const auto layout = [](std::int64_t rows, std::int64_t cols, bool transposed, bool row_major) {
    return fmt::format("[type=R_16F rows={} cols={} ld=131072{}]", transposed ? cols : rows,
                       transposed ? rows : cols, row_major ? " order=ORDER_ROW" : "");
  };
  const auto gemm = parse_gemm_log(
      fmt::format("Adesc={} Bdesc={} Ddesc={} computeDesc=[computeType=COMPUTE_32F{}{}]",
                  layout(m, k, t_a, row_a), layout(k, n, t_b, row_b), layout(m, n, false, row_d),
                  t_a ? " transa=OP_T" : "", t_b ? " transb=OP_T" : ""));
  RC_ASSERT(gemm.has_value());
  RC_ASSERT((Shape{gemm->m, gemm->n, gemm->k}) == (row_d ? Shape{m, n, k} : Shape{n, m, k}));
}

RC_GTEST_PROP(GemmLog, ADamagedMessageGivesPositiveSizesOrNothing, (const std::string& noise)) {
  std::string message(linear);
  message.replace(*rc::gen::inRange<std::size_t>(0, message.size()),
                  *rc::gen::inRange<std::size_t>(0, 500), noise);
  const auto gemm = parse_gemm_log(message);
  RC_ASSERT(!gemm || (gemm->m > 0 && gemm->n > 0 && gemm->k > 0 && gemm->batch > 0));
}

}  // namespace
}  // namespace headroom::trace
