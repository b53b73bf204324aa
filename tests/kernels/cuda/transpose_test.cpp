#include "kernels/cuda/gpu_test.hpp"
#include "kernels/permute/matrix/launch.hpp"
#include "kernels/plan_cases.hpp"

namespace headroom::test {
namespace {

/// One problem on the device, and what the whole output buffer must then hold.
template <class T>
class Trial {
 public:
  explicit Trial(const TransposeCase& problem)
      : case_(problem),
        expected_(span(problem.shape.cols, problem.shape.rows, problem.shape.output_stride,
                       problem.output_batch_stride),
                  poison),
        input_(make_input(), problem.input_offset),
        output_(std::ssize(expected_), problem.output_offset) {}

  MatrixView<const T> input() const {
    return {input_.data(), Rows{case_.shape.rows}, Cols{case_.shape.cols},
            Stride{case_.shape.input_stride}};
  }
  MatrixView<T> output() const {
    return {output_.data(), Rows{case_.shape.cols}, Cols{case_.shape.rows},
            Stride{case_.shape.output_stride}};
  }
  Batch batch() const {
    return {case_.shape.batch, case_.input_batch_stride, case_.output_batch_stride};
  }

  testing::AssertionResult is_right() const {
    if (output_.download() == expected_ && output_.guards_intact())
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << case_;
  }

 private:
  static constexpr T poison = static_cast<T>(-1);

  std::int64_t span(std::int64_t rows, std::int64_t cols, std::int64_t stride,
                    std::int64_t batch_stride) const {
    return (case_.shape.batch - 1) * batch_stride + (rows - 1) * stride + cols;
  }

  /// Also fills `expected_`. No element, in a row or in a gap, looks like poison.
  std::vector<T> make_input() {
    const kernels::TransposeShape& shape = case_.shape;
    std::vector<T> elements(
        span(shape.rows, shape.cols, shape.input_stride, case_.input_batch_stride));
    std::uint64_t state = 1;
    for (std::int64_t member = 0; member < shape.batch; ++member) {
      T* from = elements.data() + member * case_.input_batch_stride;
      T* to = expected_.data() + member * case_.output_batch_stride;
      for (std::int64_t r = 0; r < shape.rows; ++r) {
        for (std::int64_t c = 0; c < shape.cols; ++c) {
          state = state * 6364136223846793005U + 1;
          from[r * shape.input_stride + c] = to[c * shape.output_stride + r] =
              static_cast<T>((state >> (64 - 8 * sizeof(T))) % poison);
        }
      }
    }
    return elements;
  }

  TransposeCase case_;
  std::vector<T> expected_;
  GuardedBuffer<T> input_;
  GuardedBuffer<T> output_;
};

template <class T>
void check_every_plan(int per_kind) {
  for (const TransposeCase& problem : small_cases<TransposeCase>(sizeof(T), per_kind)) {
    const Trial<T> trial(problem);
    const kernels::TransposeCall call{trial.input(), trial.output(), trial.batch()};
    kernels::TransposePlan plan = kernels::plan_transpose(kernels::shape_of(call), problem.gpu);
    // Only a large matrix is walked in several bands, so half of these are made to.
    if (plan.band > 2 && problem.shape.rows % 2 == 0) plan.band = 2;
    kernels::launch_transpose(call, plan, nullptr);
    EXPECT_TRUE(trial.is_right());
  }
}

template <class T>
class TransposeOf : public GpuTest {};
using Elements = testing::Types<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>;
TYPED_TEST_SUITE(TransposeOf, Elements);

TYPED_TEST(TransposeOf, EveryPlanOnSmallShapes) { check_every_plan<TypeParam>(2); }
TYPED_TEST(TransposeOf, EveryPlanOnManyShapes) { check_every_plan<TypeParam>(16); }

}  // namespace
}  // namespace headroom::test
