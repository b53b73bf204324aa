#include "inspect/indices.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <set>

namespace headroom::inspect {
namespace {

constexpr std::int64_t table_start = 1 << 30;

/// The range that is suggested when thread `t` of `threads`, given the integer `value`, reads the
/// float `element(t, value)` of a table. A negative element is no read. 0 is no suggestion.
double suggested(std::int64_t floats, int threads,
                 const std::function<std::int64_t(int, int)>& element,
                 Number number = Number::i32) {
  const ptx::Probed probed{.sites = {{.counter = ptx::basic_block_counters}}};
  const auto count = [&](const std::function<int(int)>& value_of) {
    const std::vector<ptx::Word> zeros(unsigned{ptx::basic_block_counters} + ptx::site_counters);
    ptx::Readings readings{.counters = zeros, .highest = zeros};
    ptx::Word& reach = readings.highest[probed.sites[0].counter + ptx::reach_counter];
    std::set<std::int64_t> sectors;
    for (int thread = 0; thread < threads; ++thread) {
      const std::int64_t read = element(thread, value_of(thread));
      if (read < 0) continue;
      ++readings.counters[ptx::lanes_counter];
      reach = std::max<ptx::Word>(reach, table_start + 4 * (read + 1));
      sectors.insert(read / 8);
    }
    readings.bytes_reached = {32 * sectors.size()};
    return readings;
  };
  const std::vector<NamedMemory> given{{"table", table_start, 4 * floats, 4}};
  const auto range = wider_index_range(
      probed, given, number, count([](int thread) { return thread * 37 % default_integers; }),
      [&](int value) { return count([&](int) { return value; }); });
  return range ? range->end : 0;
}

RC_GTEST_PROP(IndexRange, IsTheRowsOfATableHoweverItIsLaidOut, ()) {
  const std::int64_t rows = *rc::gen::inRange(200, 100'000);
  const int width = *rc::gen::inRange(1, 64);
  RC_ASSERT(suggested(rows * width, width, [&](int t, int row) { return row * width + t; }) ==
            rows);
  RC_ASSERT(suggested(rows * width, width, [&](int t, int row) { return t * rows + row; }) == rows);
}

TEST(IndexRange, IsFoundThroughBitmapsHashesAndReversal) {
  EXPECT_NEAR(suggested(1024, 500, [](int, int bit) { return bit / 32; }), 32 * 1024 - 16, 16);
  EXPECT_EQ(suggested(65536, 500, [](int, int key) { return key * 40503 % 65536; }), 65536);
  EXPECT_EQ(suggested(5000, 500, [](int, int back) { return 4999 - back; }), 5000);
  EXPECT_EQ(suggested(5000, 500, [](int, int byte) { return byte; }, Number::u8), 256);
}

TEST(IndexRange, IsAbsentWhereLargerIntegersWouldReachNoFurther) {
  EXPECT_EQ(suggested(5000, 500, [](int t, int) { return t; }), 0);
  EXPECT_EQ(suggested(100, 500, [](int, int value) { return value; }), 0);
  EXPECT_EQ(suggested(5000, 500, [](int, int value) { return value % 16; }), 0);
  EXPECT_EQ(suggested(3500, 500, [](int t, int value) { return 7 * t + value % 7; }), 0);
  // The integers decide who reads, and not where.
  EXPECT_EQ(suggested(5000, 500, [](int t, int count) { return t < count ? t : -1; }), 0);
}

}  // namespace
}  // namespace headroom::inspect
