#include "trace/sweep_line.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <cmath>

namespace headroom::trace {
namespace {

using enum Interval::Kind;

constexpr std::uint64_t ms = 1'000'000;

MATCHER_P(lasts, milliseconds, "") { return std::abs(arg.value * 1e3 - milliseconds) < 1e-6; }

Interval at(std::uint64_t start, std::uint64_t length, std::uint32_t row,
            Interval::Kind kind = kernel) {
  return {start * ms, (start + length) * ms, row, kind};
}

TEST(SweepLine, SharesOverlappedTime) {
  SweepLine sweep;
  sweep.add(at(14, 4, 1));
  sweep.add(at(10, 6, 0));
  const Timeline timeline = sweep.finish(0, 20 * ms);
  EXPECT_THAT(timeline.busy, lasts(8));
  EXPECT_EQ(sweep.rows()[0].elapsed, 5 * ms);
  EXPECT_EQ(sweep.rows()[0].alone, 4 * ms);
  EXPECT_EQ(sweep.rows()[1].elapsed, 3 * ms);
}

TEST(SweepLine, SetsStartUpLoadingAndExitApartFromIdleness) {
  SweepLine sweep;
  sweep.add(at(100, 1, 0, first_launch));  // Small kernels fill the inputs.
  sweep.add(at(201, 1, 0));
  sweep.add(at(232, 50, 1, first_launch));
  sweep.add(at(287, 50, 1));
  sweep.add(at(340, 0, 0, loading));
  sweep.add(at(357, 50, 1));
  sweep.add(at(507, 1, 2, transfer));  // The result is saved.
  const Timeline timeline = sweep.finish(0, 600 * ms);
  EXPECT_THAT(timeline.startup, lasts(200));
  EXPECT_THAT(timeline.loading, lasts(30 + 20));
  EXPECT_THAT(timeline.idle, lasts(5));
  EXPECT_THAT(timeline.longest_wait, lasts(5));
  EXPECT_THAT(timeline.exit, lasts(100 + 92));
  EXPECT_EQ(sweep.rows()[1].waits, 5 * ms);
}

TEST(SweepLine, ALoopOfSmallKernelsIsWorkEvenBeforeALargeOne) {
  SweepLine sweep;
  for (std::uint64_t i = 0; i < 10'000; ++i) sweep.add(at(10 + 10 * i, 1, 0));
  sweep.add(at(100'001, 1'000'000, 1));
  EXPECT_THAT(sweep.finish(0, 1'100'001 * ms).idle, lasts(9 * 9999));
}

TEST(SweepLine, CountsWhatComesTooLate) {
  SweepLine sweep(1);
  for (const std::uint64_t start : {20, 30, 40, 10}) sweep.add(at(start, 1, 0));
  EXPECT_THAT(sweep.finish(0, 50 * ms).busy, lasts(3));
  EXPECT_EQ(sweep.late(), 1U);
}

RC_GTEST_PROP(SweepLine, AgreesWithACountOfEachMillisecond, ()) {
  constexpr std::uint64_t span = 400;
  SweepLine sweep;
  std::vector<int> running(span);
  for (int count = *rc::gen::inRange(1, 40); count > 0; --count) {
    const auto start = *rc::gen::resize(100, rc::gen::inRange<std::uint64_t>(1, span - 20));
    const auto length = *rc::gen::inRange<std::uint64_t>(1, 20);
    sweep.add(at(start, length, *rc::gen::inRange(0U, 4U),
                 *rc::gen::element(kernel, first_launch, transfer)));
    sweep.add(at(*rc::gen::inRange<std::uint64_t>(1, span), 0, 0, loading));
    for (std::uint64_t i = start; i < start + length; ++i) ++running[i];
  }
  const Timeline timeline = sweep.finish(0, span * ms);
  RowTimes sum;
  for (const RowTimes& row : sweep.rows()) {
    sum.elapsed += row.elapsed;
    sum.alone += row.alone;
    sum.waits += row.waits + row.gaps;
  }
  const auto near = [](double a, double b) { return std::abs(a - b) < 1; };
  const auto busy = static_cast<double>((span - std::ranges::count(running, 0)) * ms);
  RC_ASSERT(near(timeline.busy.value * 1e9, busy) && near(sum.elapsed, busy));
  RC_ASSERT(near(sum.alone, static_cast<double>(std::ranges::count(running, 1) * ms)));
  RC_ASSERT(near(sum.waits, timeline.idle.value * 1e9));
  const Seconds whole = timeline.startup + timeline.loading + timeline.working() + timeline.exit;
  RC_ASSERT(near(whole.value * 1e9, span * ms));
}

}  // namespace
}  // namespace headroom::trace
