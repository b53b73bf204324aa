#include "headroom/gemv.hpp"

#include <gmock/gmock.h>

#include <cstring>
#include <future>

#include "kernels/cuda/gpu_test.hpp"
#include "kernels/cuda/small_context.hpp"
#include "kernels/gemv/launch.hpp"
#include "kernels/plan_cases.hpp"
#include "kernels/ready_flag.hpp"

namespace headroom::test {
namespace {

template <class T>
constexpr double rounding = std::is_same_v<T, __half>          ? 0x1p-11
                            : std::is_same_v<T, __nv_bfloat16> ? 0x1p-8
                            : std::is_same_v<T, float>         ? 0x1p-24
                                                               : 0x1p-53;

/// Random values in [-1, 1], as T and exactly as float64. Indices wrap.
template <class T>
struct Pool {
  static constexpr std::int64_t size = 4099;
  T values[size];
  double exact[size];

  Pool() {
    CaseSource source(2, 1);
    for (std::int64_t i = 0; i < size; ++i) {
      values[i] = static_cast<T>(source.below(2'000'001) * 1e-6 - 1);
      exact[i] = static_cast<double>(values[i]);
    }
  }

  /// Element (r, c) is the pool's `first + r * cols + c`. The gaps hold NaN.
  std::vector<T> matrix(std::int64_t first, std::int64_t rows, std::int64_t cols,
                        std::int64_t stride) const {
    std::vector<T> elements((rows - 1) * stride + cols, static_cast<T>(NAN));
    T* data = elements.data();
    for (std::int64_t r = 0; r < rows; ++r) {
      for (std::int64_t c = 0; c < cols; ++c) data[r * stride + c] = values[first++ % size];
    }
    return elements;
  }
};

/// One problem on the device, and its float64 answer.
template <class T>
class Trial {
 public:
  explicit Trial(const GemvCase& problem)
      : case_(problem),
        inputs_(problem.shape.transposed ? problem.shape.rows : problem.shape.cols),
        outputs_(problem.shape.transposed ? problem.shape.cols : problem.shape.rows),
        a_(pool().matrix(0, problem.shape.rows, problem.shape.cols, problem.shape.stride),
           problem.a_offset),
        x_(pool().matrix(x_first, inputs_, 1, problem.x_stride), problem.x_offset),
        y_(problem.scaled
               ? GuardedBuffer<T>(pool().matrix(y_first, outputs_, 1, problem.y_stride),
                                  problem.y_offset)
               : GuardedBuffer<T>((outputs_ - 1) * problem.y_stride + 1, problem.y_offset)) {}

  kernels::GemvCall<T> call() const {
    const kernels::GemvShape& shape = case_.shape;
    return {alpha(),
            {MatrixView<T>(a_.data(), Rows{shape.rows}, Cols{shape.cols}, Stride{shape.stride}),
             shape.transposed},
            {x_.data(), Length{inputs_}, Stride{case_.x_stride}},
            beta(),
            {y_.data(), Length{outputs_}, Stride{case_.y_stride}},
            {workspace_.data(), gemv_workspace_bytes}};
  }

  void run(cudaStream_t stream = nullptr) const {
    const kernels::GemvCall<T> c = call();
    gemv<T>(c.alpha, c.a, c.x, c.beta, c.y, c.workspace, stream);
  }

  std::vector<T> result() const { return y_.download(); }

  testing::AssertionResult is_right() const {
    const std::vector<T> y = result();
    const double* exact = pool().exact;
    const std::int64_t output_step = case_.shape.transposed ? 1 : inputs_;
    const std::int64_t input_step = case_.shape.transposed ? outputs_ : 1;
    for (std::int64_t i = 0; i < std::ssize(y); ++i) {
      const auto got = static_cast<double>(y[i]);
      if (i % case_.y_stride != 0) {
        if (!std::isnan(got)) return testing::AssertionFailure() << case_ << ": wrote a gap in y";
        continue;
      }
      const std::int64_t output = i / case_.y_stride;
      double sum = 0;
      double magnitude = 1;
      for (std::int64_t j = 0; j < inputs_; ++j) {
        const double term = exact[(output * output_step + j * input_step) % Pool<T>::size] *
                            exact[(x_first + j) % Pool<T>::size];
        sum += term;
        magnitude += std::abs(term);
      }
      const double expected = alpha() * sum + beta() * exact[(y_first + output) % Pool<T>::size];
      const double tolerance =
          rounding<T> * (std::abs(expected) + 1e-3) + 64 * rounding<Accumulator<T>> * magnitude;
      if (!(std::abs(got - expected) <= tolerance)) {
        return testing::AssertionFailure()
               << case_ << ": y[" << output << "] is " << got << ", not " << expected;
      }
    }
    if (y_.guards_intact() && workspace_.guards_intact()) return testing::AssertionSuccess();
    return testing::AssertionFailure() << case_ << ": wrote outside y or the workspace";
  }

 private:
  static constexpr std::int64_t x_first = 1001;
  static constexpr std::int64_t y_first = 2002;

  static const Pool<T>& pool() {
    static const Pool<T> values;
    return values;
  }
  Accumulator<T> alpha() const { return case_.scaled ? -0.75 : 1; }
  Accumulator<T> beta() const { return case_.scaled ? 0.5 : 0; }

  GemvCase case_;
  std::int64_t inputs_;
  std::int64_t outputs_;
  GuardedBuffer<T> a_;
  GuardedBuffer<T> x_;
  GuardedBuffer<T> y_;
  GuardedBuffer<char> workspace_{gemv_workspace_bytes};
};

template <class T>
void check_every_plan(int per_kind) {
  for (const GemvCase& problem : small_cases<GemvCase>(sizeof(T), per_kind)) {
    if (problem.gpu.capability > kernels::current_gpu_traits().capability) continue;
    const Trial<T> trial(problem);
    EXPECT_TRUE(kernels::launch_gemv(trial.call(), problem.plan(), nullptr));
    EXPECT_TRUE(trial.is_right());
  }
}

template <class T>
class GemvOf : public GpuTest {};
using Elements = testing::Types<float, double, __half, __nv_bfloat16>;
TYPED_TEST_SUITE(GemvOf, Elements);

TYPED_TEST(GemvOf, EveryPlanOnSmallShapes) { check_every_plan<TypeParam>(2); }
TYPED_TEST(GemvOf, EveryPlanOnManyShapes) { check_every_plan<TypeParam>(12); }

using Gemv = GpuTest;

/// Few outputs and a long reduction, so that it is split.
GemvCase split_case(bool transposed) {
  GemvCase problem = small_cases<GemvCase>(sizeof(float), 1).front();
  problem.shape = {transposed ? 100'003 : 5, transposed ? 5 : 100'003, transposed ? 5 : 100'003,
                   sizeof(float), transposed};
  return problem;
}

TEST_F(Gemv, RepeatsBitForBitInGraphsAndThreads) {
  for (const bool transposed : {false, true}) {
    const GemvCase problem = split_case(transposed);
    const Trial<float> captured(problem);
    run_as_graph([&](cudaStream_t stream) { captured.run(stream); });
    ASSERT_TRUE(captured.is_right());
    const std::vector<float> first = captured.result();

    int devices = 0;
    check_cuda(cudaGetDeviceCount(&devices), "count the devices");
    std::vector<std::future<std::vector<float>>> results(8);
    for (int i = 0; i < std::ssize(results); ++i) {
      results[i] = std::async(std::launch::async, [&problem, device = i % devices] {
        check_cuda(cudaSetDevice(device), "choose a device");
        const Trial<float> trial(problem);
        const auto stream = make_stream();
        trial.run(stream.get());
        EXPECT_TRUE(trial.is_right());
        return device == 0 ? trial.result() : std::vector<float>{};
      });
    }
    for (auto& result : results) {
      const std::vector<float> again = result.get();
      if (!again.empty()) {
        EXPECT_EQ(std::memcmp(again.data(), first.data(), first.size() * sizeof(float)), 0);
      }
    }
  }
}

TEST_F(Gemv, WorksAsAThreadsFirstCall) {
  const Trial<float> trial(split_case(true));
  std::async(std::launch::async, [&] { trial.run(); }).get();
  EXPECT_TRUE(trial.is_right());
}

TEST_F(Gemv, IgnoresFlagsLeftInTheWorkspace) {
  const Trial<float> trial(split_case(true));
  const std::vector<std::uint64_t> flags(gemv_workspace_bytes / 8, kernels::fresh_ready_flag());
  check_cuda(cudaMemcpy(trial.call().workspace.data, flags.data(), gemv_workspace_bytes,
                        cudaMemcpyHostToDevice),
             "fill the workspace");
  trial.run();
  EXPECT_TRUE(trial.is_right());
}

TEST_F(Gemv, RunsWhereLargeClustersCannot) {
  const SmallContext context;
  if (context.stream() == nullptr) GTEST_SKIP() << "needs green contexts";
  GemvCase problem = split_case(false);
  problem.shape = {200, 65'536, 65'536, sizeof(float), false};
  problem.a_offset = problem.x_offset = 0;
  problem.x_stride = 1;
  for (const std::int64_t cols : {8192, 16'384, 65'536}) {
    problem.shape.cols = problem.shape.stride = cols;
    const Trial<float> trial(problem);
    check_cuda(cudaDeviceSynchronize(), "finish the uploads");
    trial.run(context.stream());
    check_cuda(cudaStreamSynchronize(context.stream()), "finish a GEMV");
    EXPECT_TRUE(trial.is_right());
  }
}

TEST_F(Gemv, TakesOneColumnAsOneRow) {
  for (const bool transposed : {false, true}) {
    GemvCase problem = split_case(transposed);
    problem.shape.rows = 70'001;
    problem.shape.cols = problem.shape.stride = 1;
    const Trial<float> trial(problem);
    trial.run();
    EXPECT_TRUE(trial.is_right());
  }
}

TEST_F(Gemv, WorksPastTwoBillionElements) {
  constexpr std::int64_t elements = (std::int64_t{1} << 31) + (1 << 24);
  if (!gpu_has_free(4 * elements)) GTEST_SKIP() << "needs 9 GB on the GPU";
  const GuardedBuffer<__half> a(elements);
  const GuardedBuffer<char> workspace(gemv_workspace_bytes);
  // Every byte is 0x3c, and so is every element of x; A is zero but for its last element.
  const double one = static_cast<double>(__half(__half_raw{0x3c3c}));
  for (const std::int64_t cols : {3, 32'768, 46'341, 700'000'001}) {
    const std::int64_t rows = elements / cols;
    check_cuda(cudaMemset(a.data(), 0, elements * sizeof(__half)), "clear A");
    check_cuda(cudaMemset(a.data() + rows * cols - 1, 0x3c, sizeof(__half)), "mark A");
    for (const bool transpose : {false, true}) {
      const Operand<__half> operand(MatrixView<__half>(a.data(), Rows{rows}, Cols{cols}),
                                    transpose);
      const GuardedBuffer<__half> x(operand.cols());
      const GuardedBuffer<__half> y(operand.rows());
      check_cuda(cudaMemset(x.data(), 0x3c, operand.cols() * sizeof(__half)), "fill x");
      gemv<__half>(1, operand, {x.data(), Length{operand.cols()}}, 0,
                   {y.data(), Length{operand.rows()}}, {workspace.data(), gemv_workspace_bytes});
      __half last[2];
      check_cuda(
          cudaMemcpy(last, y.data() + operand.rows() - 2, sizeof(last), cudaMemcpyDeviceToHost),
          "read y");
      EXPECT_EQ(static_cast<double>(last[0]), 0) << cols << " " << transpose;
      EXPECT_NEAR(static_cast<double>(last[1]), one * one, 1e-3) << cols << " " << transpose;
    }
  }
}

TEST(GemvArguments, EmptyShapesDoNothingAndBadOnesGiveTheValues) {
  std::vector<float> memory(32, 1);
  const auto run = [&](Rows rows, Cols cols, Length inputs, Workspace workspace) {
    gemv<float>(1, MatrixView<float>(memory.data(), rows, cols), {&memory[16], inputs}, 0,
                {&memory[24], Length{rows.value}}, workspace);
  };
  EXPECT_NO_THROW(run(Rows{0}, Cols{4}, Length{4}, {}));
  EXPECT_NO_THROW(run(Rows{4}, Cols{0}, Length{0}, {}));
  EXPECT_THAT([&] { run(Rows{3}, Cols{4}, Length{5}, {}); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("3x4")));
  EXPECT_THAT([&] { run(Rows{3}, Cols{4}, Length{4}, {memory.data(), 128}); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("has 128 bytes")));
}

}  // namespace
}  // namespace headroom::test
