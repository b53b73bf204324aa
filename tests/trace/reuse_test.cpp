#include "trace/reuse.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <set>

namespace headroom::trace {
namespace {

constexpr double weight_bytes = 1 << 25;

/// A layer's weights, applied to a vector that all layers share.
GemmMatrices layer(std::uint64_t number) {
  return {{{1, 4096}, {100 + number, weight_bytes}, {2, 16384}}};
}

RC_GTEST_PROP(ReuseDistance, IsTheDistinctBytesSinceTheLastUse, ()) {
  const auto order =
      *rc::gen::container<std::vector<std::uint64_t>>(rc::gen::inRange<std::uint64_t>(0, 12));
  ReuseTracker tracker;
  for (std::size_t call = 0; call < order.size(); ++call) {
    std::set<std::uint64_t> others;
    for (std::size_t i = call; i > 0 && order[i - 1] != order[call]; --i)
      others.insert(order[i - 1]);
    RC_ASSERT(tracker.since_last_use(0, layer(order[call])).between.value ==
              weight_bytes * static_cast<double>(others.size()));
    tracker.add_gemm(0, layer(order[call]));
  }
}

TEST(ReuseDistance, HasTheTransfersAndOtherKernelsSinceTheLastUse) {
  ReuseTracker tracker;
  tracker.add_transfer(Bytes{1e9});
  tracker.add_other_kernel(Seconds{1});
  tracker.add_gemm(0, layer(0));
  tracker.add_transfer(Bytes{500});
  tracker.add_other_kernel(Seconds{0.25});
  const Reuse reuse = tracker.since_last_use(0, layer(0));
  EXPECT_EQ(reuse.between, Bytes{500});
  EXPECT_EQ(reuse.other_kernels, Seconds{0.25});
}

TEST(ReuseDistance, AnotherProcessHasOtherDataAtTheSameAddress) {
  ReuseTracker tracker;
  tracker.add_gemm(0, layer(0));
  tracker.add_gemm(1, layer(0));
  EXPECT_GT(tracker.since_last_use(0, layer(0)).between.value, weight_bytes);
}

TEST(ReuseDistance, IsBoundedByWhatIsRemembered) {
  ReuseTracker tracker;
  for (std::uint64_t i = 0; i < 2 * ReuseTracker::most_remembered; ++i)
    tracker.add_gemm(0, layer(i));
  EXPECT_THAT(tracker.since_last_use(0, layer(0)).between.value / weight_bytes,
              testing::AllOf(testing::Gt(2000), testing::Le(ReuseTracker::most_remembered)));
}

}  // namespace
}  // namespace headroom::trace
