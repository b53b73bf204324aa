#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cstdint>

#include "kernels/gemv/cpu_plan.hpp"
#include "kernels/integer_math.hpp"

namespace headroom::kernels {
namespace {

using std::int64_t;

int64_t from_to(int64_t least, int64_t most) {
  return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}

/// As likely to be small as large.
int64_t size_within_bits(int bits) { return from_to(1, int64_t{1} << from_to(0, bits)); }

RC_GTEST_PROP(CpuGemvPlan, CoversTheProblemAndKeepsItsSlicesOnAnyThreads, (bool transposed)) {
  const int64_t outputs = size_within_bits(33);
  const int64_t inputs = size_within_bits(20);
  const int size = 4 << from_to(0, 1);
  const auto plan =
      plan_cpu_gemv(outputs, inputs, transposed, size, static_cast<int>(from_to(1, 256)));
  RC_ASSERT(plan.blocks == ceil_div(outputs, plan.block_length));
  RC_ASSERT(plan.slices == ceil_div(inputs, plan.slice_length));
  RC_ASSERT(plan.block_length * size <= cpu_gemv_block_bytes);
  RC_ASSERT(plan.slice_length == plan_cpu_gemv(outputs, inputs, transposed, size, 1).slice_length);
  RC_ASSERT(plan.slices == 1 || plan.slices * 100 <= inputs);  // Partial sums: under 1% of A.
}

}  // namespace
}  // namespace headroom::kernels
