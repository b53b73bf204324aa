#include <gmock/gmock.h>

#include <set>

#include "headroom/error.hpp"
#include "model/work.hpp"
#include "workflows/bench.hpp"
#include "workflows/survey.hpp"

namespace headroom {
namespace {

const DeviceRecord gpu{.spec = {.processors = 132}};
const DeviceRecord cpu{.kind = DeviceKind::cpu};

std::vector<Job> plan(const BenchRequest& request, const DeviceRecord& device = gpu) {
  return plan_bench(request, device, 80 * gibibyte);
}

std::vector<Job> suite(Op op, const std::string& set, std::uint64_t seed = 1) {
  return plan({.op = op, .suite = true, .sets = {set}, .seed = seed});
}

Bytes matrix_bytes(const Problem& p) {
  return Bytes{static_cast<double>(p.shape[0] * p.shape[1] * size_of(*p.dtype))};
}

TEST(Suites, HaveTheirStatedSets) {
  EXPECT_EQ(suite(Op::gemv, "standard").size(), 10U * 2 * 4);
  EXPECT_EQ(suite(Op::transpose, "standard").size(), 10U * 4 - 1) << "4096x4096 u8 is too small";
  for (const Job& job : suite(Op::gemv, "small")) EXPECT_LT(matrix_bytes(job.problem), mebibyte);

  const auto squares = suite(Op::gemm, "squares");
  ASSERT_EQ(squares.size(), 40U);
  EXPECT_EQ(squares.back().problem.shape, Shape(3, 40960));
  EXPECT_EQ(squares.back().plan.timing, Timing::sustained);
  EXPECT_EQ(suite(Op::gemm, "f32-models").size(), 30);
  EXPECT_EQ(suite(Op::gemm, "odd-batches").back().problem.batch, 65536);
  for (const Job& job : suite(Op::gemm, "random")) {
    EXPECT_THAT(job.problem.shape,
                testing::Each(testing::AllOf(testing::Ge(128), testing::Le(16384))));
  }
  EXPECT_TRUE(suite(Op::gemm, "mma-sync").at(0).options.force_mma_sync);
}

TEST(Suites, RandomShapesStayInRangeAndCoverEveryKindForAnySeed) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const auto jobs = suite(seed % 2 == 0 ? Op::gemv : Op::transpose, "random", seed);
    ASSERT_EQ(jobs.size(), 50U);
    std::set<DType> tall, wide, odd;
    for (const Job& job : jobs) {
      const Problem& p = job.problem;
      ASSERT_GE(matrix_bytes(p), 32 * mebibyte);
      ASSERT_LE(matrix_bytes(p), 2 * gibibyte);
      if (p.shape[1] <= 64) tall.insert(*p.dtype);
      if (p.shape[0] <= 64) wide.insert(*p.dtype);
      if (p.shape[0] % 2 == 1 && p.shape[1] % 2 == 1) odd.insert(*p.dtype);
    }
    ASSERT_EQ(tall.size() + wide.size() + odd.size(), 3U * 4) << "seed " << seed;
  }
  EXPECT_EQ(suite(Op::gemv, "random", 7)[9].problem, suite(Op::gemv, "random", 7)[9].problem);
  EXPECT_NE(suite(Op::gemv, "random", 7)[9].problem, suite(Op::gemv, "random", 8)[9].problem);
}

TEST(Suites, PermutationsBatchesAndOblongsAreLargeAndWellFormed) {
  EXPECT_EQ(suite(Op::permute, "standard").size(), 8U);
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    for (const auto& jobs :
         {suite(Op::permute, "random", seed), suite(Op::transpose, "batches", seed),
          suite(Op::transpose, "oblong", seed)}) {
      for (const Job& job : jobs) {
        const Problem& p = job.problem;
        ASSERT_GE(work_of(p)->read, (p.batch == 100'000 ? 30 : 32) * mebibyte);
        ASSERT_LE(work_of(p)->read, 4 * gibibyte);
        if (p.op != Op::permute) continue;
        ASSERT_TRUE(p.shape.size() >= 3 && p.shape.size() <= 6 && !std::ranges::is_sorted(p.order));
      }
    }
  }
}

TEST(Bench, APermuteReversesItsAxesUnlessItHasAnOrder) {
  EXPECT_EQ(plan({.op = Op::permute, .shapes = {{2, 3, 4}}}).at(0).problem.order,
            (std::vector{2, 1, 0}));
  EXPECT_THROW(plan({.op = Op::permute, .shapes = {{2, 3, 4}}, .order = {1, 0}}), InputError);
  EXPECT_THROW(plan({.op = Op::permute, .order = {1, 0}, .suite = true}), InputError);
}

TEST(Suites, RunEveryRandomShapeInAChosenTypeAndLayout) {
  const auto jobs = plan({.op = Op::gemv,
                          .dtypes = {DType::f16},
                          .layouts = {Layout::t},
                          .suite = true,
                          .sets = {"random"}});
  EXPECT_EQ(jobs.size(), 50U);
  for (const Job& job : jobs)
    EXPECT_TRUE(job.problem.dtype == DType::f16 && job.problem.layout == Layout::t);
}

TEST(Bench, TheDefaultShapeShrinksToTheFreeMemory) {
  const auto jobs = plan_bench({.op = Op::transpose, .dtypes = {DType::f64}}, gpu, gibibyte);
  EXPECT_EQ(jobs.at(0).problem.shape, (Shape{5120, 5120}));
}

TEST(Bench, DefaultsFollowTheDevice) {
  EXPECT_EQ(plan({.op = Op::gemm}).at(0).problem,
            (Problem{Op::gemm, DType::f16, DType::f32, Layout::nn, {4096, 4096, 4096}}));
  EXPECT_EQ(plan({.op = Op::gemm}, cpu).at(0).problem.dtype, DType::f32);
  EXPECT_EQ(plan({.op = Op::gemm, .accumulate = DType::f16}).at(0).problem.accumulate, DType::f16);
  EXPECT_EQ(plan({.op = Op::fma, .chains = {1, 2}, .steps = {1, 2, 4}}).size(), 6U);
  EXPECT_EQ(plan({.op = Op::fma, .shapes = {{64, 2, 1}}}).at(0).problem.shape, (Shape{64, 2, 1}));
}

TEST(Bench, RefusesRequestsThatContradictThemselves) {
  const std::vector<std::int64_t> many(1000, 1);
  const std::vector<BenchRequest> requests{
      {.op = Op::gemv, .shapes = {{4, 4, 4}}},
      {.op = Op::gemv, .dtypes = {DType::u8}},
      {.op = Op::gemv, .layouts = {Layout::nt}},
      {.op = Op::gemv, .impls = {"mkl"}},
      {.op = Op::gemm, .dtypes = {DType::bf16}, .accumulate = DType::f16},
      {.op = Op::gemm, .shapes = {{4, 4, 4}}, .suite = true},
      {.op = Op::gemm, .suite = true, .sets = {"oblong"}},
      {.op = Op::gemm, .dtypes = {DType::f64}, .suite = true},
      {.op = Op::fma, .shapes = {{64, 1, 1}}, .steps = {2}},
      {.op = Op::fma, .threads = many, .steps = many}};
  for (const BenchRequest& request : requests) EXPECT_THROW(plan(request), InputError);
  EXPECT_THROW(plan({.op = Op::gemm, .suite = true}, cpu), UnavailableError);
}

TEST(Survey, ShrinksToTheFreeMemory) {
  EXPECT_EQ(plan_survey(gpu, 80 * gibibyte).at(0).problem.shape, (Shape{5672, 10864}));
  for (const Job& job : plan_survey(gpu, 64 * mebibyte)) {
    EXPECT_LE(work_of(job.problem)->bytes(), 32 * mebibyte);
  }
}

}  // namespace
}  // namespace headroom
