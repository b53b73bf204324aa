#include <gmock/gmock.h>

#include <cmath>
#include <sstream>

#include "model/text.hpp"
#include "report/build.hpp"
#include "report/sections/sections.hpp"
#include "report/terminal.hpp"

namespace headroom {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// Cubes at 100 TFLOP/s, with a cliff to 40 over the middle third.
Run sweep_with_cliff(std::int64_t count) {
  Run run{.devices = {{.name = "GPU"}},
          .findings = {{.id = FindingId::cliff}, {.id = FindingId::lost_reuse}}};
  for (std::int64_t i = 0; i < count; ++i) {
    const bool is_slow = i / (count / 3) == 1;
    const std::int64_t size = 1024 * (i + 1);
    const Flops flops{2 * std::pow(static_cast<double>(size), 3)};
    run.results.push_back({.problem = {.op = Op::gemm, .shape = {size, size, size}},
                           .impl = "a<b>\x1b",
                           .seconds = flops / FlopRate{is_slow ? 40e12 : 100e12},
                           .flops = flops});
    for (Finding& finding : run.findings) {
      if (is_slow) finding.results.push_back(run.results.size() - 1);
    }
  }
  return run;
}

std::string page_of(const Run& run) {
  std::ostringstream out;
  write_html(out, run);
  return out.str();
}

std::string sweep_charts(const Run& run, const TextStyle& style) {
  return report::render_text({report::titled("", report::sweep_plots({run, false}))}, style);
}

TEST(SweepPlots, NameEachCliffByItsCauses) {
  const auto run = sweep_with_cliff(9);
  const auto plots = report::sweep_plots({run, true});
  ASSERT_EQ(plots.size(), 1);
  const auto& plot = std::get<report::Plot>(plots[0]);
  EXPECT_EQ(plot.y.title, "TFLOP/s");
  EXPECT_EQ(plot.x.title, "m = n = k");
  ASSERT_EQ(plot.bands.size(), 1);
  EXPECT_THAT(plot.bands[0].label, testing::EndsWith("cliff: lost-reuse"));
  EXPECT_THAT(plot.bands[0].ranges, ElementsAre(testing::FieldsAre(4096, 6144)));
  EXPECT_EQ(sweep_charts(sweep_with_cliff(3), {}), "");
}

TEST(SweepChart, FitsTheTerminalAndMarksTheCliffUnderItsPoints) {
  const std::string chart = sweep_charts(sweep_with_cliff(9), {.width = 51});
  EXPECT_THAT(chart, HasSubstr("   100.0 |*    *    *                   *    *    *\n"));
  EXPECT_THAT(chart, HasSubstr("         |               *    *    *\n"));
  EXPECT_THAT(chart, HasSubstr("                         ^^^^^^^^^^^\n"));
  EXPECT_THAT(chart, Not(HasSubstr("\x1b")));
  for (const auto line : split(chart, '\n')) EXPECT_LE(line.size(), 51);
}

TEST(SweepChart, SpacesSizesEvenlyWhereTheyWouldOverlap) {
  headroom::Run run{.devices = {{}}};
  for (const std::int64_t size : {64, 4095, 4096, 4097, 8192}) {
    run.results.push_back({.problem = {.op = Op::gemm, .shape = {size, size, size}},
                           .seconds = Seconds{1},
                           .flops = Flops{1e12}});
  }
  const std::string chart = sweep_charts(run, {.width = 51});
  EXPECT_THAT(chart, HasSubstr("|*         *         *         *         *\n"));
  EXPECT_THAT(chart, HasSubstr(" 64      4095      4096      4097     8192\n"));
}

TEST(Page, StaysSmallForALongRunAndSaysWhatItLeavesOut) {
  const std::string page = page_of(sweep_with_cliff(30000));
  EXPECT_LT(page.size(), 2'000'000);
  EXPECT_TRUE(contains(page, "first 2000 of 30,000 rows"));
  EXPECT_TRUE(contains(page, "cliff: lost-reuse"));
  EXPECT_FALSE(contains(page, "a<b>"));
}

TEST(Page, OfAnEmptyRunHasNoScript) { EXPECT_THAT(page_of({}), Not(HasSubstr("<script"))); }

}  // namespace
}  // namespace headroom
