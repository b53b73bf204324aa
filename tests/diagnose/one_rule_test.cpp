// The same fault must get the same finding, whatever the source of its evidence.
#include <gmock/gmock.h>

#include "diagnose/rule.hpp"
#include "diagnose/runs.hpp"
#include "headroom/inspection.hpp"
#include "record/files.hpp"
#include "record/run_json.hpp"

namespace headroom::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

enum class Source { compiled, traced, profiled };
constexpr std::array sources{Source::compiled, Source::traced, Source::profiled};

/// Makes the run's one row all that a program did.
void trace(headroom::Run& run) {
  Result& row = run.results.at(0);
  const Seconds total = 100 * row.seconds;
  row.origin = Origin::traced;
  row.traced = std::make_shared<Traced>(
      Traced{.calls = 100, .total = total, .elapsed = total, .alone = total});
  run.trace = std::make_shared<Trace>(Trace{.timelines = {{.busy = total}}});
}

/// A launch on an H100's 132 SMs. `sm_share` is what a profile says of its busiest unit.
std::vector<Finding> findings_of(Source source, const LaunchShape& launch, double sm_share) {
  auto run = live_h100();
  Result& row = run.results.emplace_back(Result{.impl = "k", .kernel = "k", .launch = launch});
  if (source == Source::compiled) {
    row.origin = Origin::compiled;
    row.inspection = std::make_shared<Inspection>();
  } else {
    row.seconds = Seconds{1e-3};
  }
  if (source == Source::profiled) row.counters = {{"compute_share", sm_share}};
  if (source == Source::traced) trace(run);
  diagnose(run);
  auto findings = run.trace ? run.findings : row.findings;
  std::erase_if(findings, [](const Finding& f) { return f.id == FindingId::below_limit; });
  return findings;
}

LaunchShape launch_of(std::int64_t blocks, std::int64_t threads, int registers = 32) {
  return {{blocks, 1, 1}, {threads, 1, 1}, registers};
}

TEST(OneRule, SmallBlocksThatAllFitAtOnceHaveNoSecondRound) {
  LaunchShape launch = launch_of(192, 32);
  launch.shared_memory = 30 * kibibyte;  // Seven fit on an SM, so these are 0.208 waves.
  for (const Source source : sources) {
    const auto findings = findings_of(source, launch, 0.1);
    ASSERT_THAT(ids(findings), ElementsAre("too-few-threads"));
    EXPECT_THAT(findings[0].message, HasSubstr("6,144 threads in 192 blocks can use only 36.4%"));
  }
}

TEST(OneRule, ALastWaveCountsFromTheSameLoss) {
  // An SM holds one of these blocks. Ten rounds lose 7.9% with 1216 of them, and 8.1% with 1213.
  for (const Source source : sources) {
    EXPECT_THAT(ids(findings_of(source, launch_of(1216, 1024, 64), 0.7)), IsEmpty());
    const auto findings = findings_of(source, launch_of(1213, 1024, 64), 0.7);
    ASSERT_THAT(ids(findings), ElementsAre("wave-quantization"));
    EXPECT_THAT(findings[0].message, HasSubstr("1,213 blocks do not divide evenly among 132 SMs"));
    EXPECT_NEAR(*findings[0].max_speedup, 1320.0 / 1213, 1e-9);
  }
  for (const int tiles : {1216, 1213}) {
    auto run = live_h100();
    sampled(add_tflops(run, gemm({128, 256 * tiles, 8192}), 600)).tiling = Tiling{128, 256};
    // No real DRAM could feed a single row of tiles.
    run.devices[0].peaks.dram = run.devices[0].ceilings.bandwidth[DataPath::dram_read] =
        Bandwidth{1e14};
    diagnose(run);
    EXPECT_THAT(ids(run.results[0].findings), Contains("wave-quantization").Times(tiles == 1213));
  }
}

TEST(OneRule, TooFewBlocksCountFromTheSameShare) {
  for (const Source source : sources) {
    EXPECT_THAT(ids(findings_of(source, launch_of(113, 1024), 0.7)), IsEmpty());
    EXPECT_THAT(ids(findings_of(source, launch_of(112, 1024), 0.7)),
                ElementsAre("too-few-threads"));
  }
}

TEST(OneRule, KnowingThatAKernelWaitsGivesASuspicionItsCost) {
  for (const Source source : sources) {
    const auto findings = findings_of(source, launch_of(132'000, 128, 255), 0.2);
    ASSERT_THAT(ids(findings), ElementsAre("low-occupancy"));
    EXPECT_THAT(findings[0].message, HasSubstr("12.5% of its warps, since each thread has 255"));
    EXPECT_EQ(findings[0].max_speedup.has_value(), source == Source::profiled);
  }
  EXPECT_THAT(ids(findings_of(Source::profiled, launch_of(132'000, 128, 255), 0.7)), IsEmpty());
}

TEST(OneRule, CountsRankWhatATraceAloneOnlySuspects) {
  auto run = run_from_json(read_file(HEADROOM_SOURCE_DIR "/tests/recorded/h100_cases.json"));
  run.results = {*std::ranges::find(run.results, "spills.cu", &Result::set)};
  diagnose(run);
  const Finding untraced = run.results[0].findings.at(0);

  trace(run);
  diagnose(run);
  ASSERT_THAT(ids(run.findings), ElementsAre("local-memory"));
  EXPECT_NEAR(*run.findings[0].max_speedup, *untraced.max_speedup, 1e-6);
  EXPECT_EQ(run.findings[0].line, untraced.line);
  EXPECT_THAT(run.findings[0].message, HasSubstr(untraced.message.substr(1)));

  Result& row = run.results[0];
  Traced traced = *row.traced;
  traced.local_memory = row.inspection->compiled.local_memory;
  row = {.impl = row.impl, .seconds = row.seconds, .launch = row.launch};
  row.traced = std::make_shared<Traced>(traced);
  diagnose(run);
  ASSERT_THAT(ids(run.findings), ElementsAre("local-memory"));
  EXPECT_FALSE(run.findings[0].max_speedup);
}

TEST(OneRule, EachFindingHasOneEntryInTheManual) {
  const std::string manual = read_file(HEADROOM_SOURCE_DIR "/docs/findings.md");
  for (const FindingId id : diagnosis::finding_ids()) {
    const std::string heading = fmt::format("\n### `{}`\n", name_of(id));
    const auto place = manual.find(heading);
    ASSERT_NE(place, std::string::npos) << heading;
    EXPECT_THAT(manual.substr(place + 1), Not(HasSubstr(heading)));
  }
}

}  // namespace
}  // namespace headroom::test
