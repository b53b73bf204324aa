#include <gmock/gmock.h>

#include <sstream>

#include "record/run_json.hpp"
#include "report/build.hpp"
#include "report/html/page.hpp"
#include "report/sections/sections.hpp"
#include "report/terminal.hpp"

namespace headroom::report {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

void add_race(Run& run, DType dtype, std::int64_t size, double ours, double vendor) {
  for (const auto& [name, seconds] :
       {std::pair{impl::ours, ours}, {impl::cublas, vendor}, {impl::read, 1.0}}) {
    run.results.push_back({.problem = {.op = Op::gemv, .dtype = dtype, .shape = {size, size}},
                           .impl = name,
                           .set = "standard",
                           .seconds = Seconds{seconds},
                           .bytes = Bytes{1e12}});
  }
}

std::string text_of(Sections sections) {
  return render_text({std::move(sections)}, {.width = 120});
}

TEST(SuiteSummary, GivesTheMeanAndTheWorstForEachTypeAndForAll) {
  headroom::Run run;
  add_race(run, DType::f32, 10, 1, 4);
  add_race(run, DType::f32, 20, 4, 4);
  add_race(run, DType::f16, 30, 2, 1);
  add_race(run, DType::f16, 40, 0.01, 1);
  run.results[9].verified = false;

  const std::string text = text_of(suite_sections(run));
  EXPECT_THAT(text, ContainsRegex("read's\n.*f32 +2 +0.500 +0.250 +20x20.*cuBLAS's"));
  EXPECT_THAT(text, ContainsRegex(
                        "cuBLAS's\n.*f16 +1 +0.500 .*f32 +2 +2.000 .*all +3 +1.260 +0.500 +30x30"));
}

TEST(SuiteSummary, LeavesAHostBoundShapeOutOfTheMeanAndGivesItNoSpeedup) {
  headroom::Run run{.command = "bench", .devices = {{}}};
  for (int size = 1; size <= 7; ++size) add_race(run, DType::f32, size, 1, size == 1 ? 1.53 : 1);
  EXPECT_THAT(brief_report(run), HasSubstr("1.53x"));
  run.results[1].host_bound = true;
  const std::string text = brief_report(run);
  EXPECT_THAT(text,
              ContainsRegex(
                  "read's\n.*f32 +7 .*cuBLAS's\n.*f32 +6 +1.000 .*leaves out 1 host-bound shape"));
  EXPECT_THAT(text, Not(HasSubstr("1.53x")));
}

TEST(SuiteSummary, GivesAGemmsSlowestRateAndWorstError) {
  headroom::Run run;
  add_race(run, DType::f16, 10, 2, 4);
  add_race(run, DType::f16, 20, 4, 4);
  for (Result& row : run.results) {
    row.problem.op = Op::gemm;
    row.flops = Flops{1.8e15};
    row.error = 2e-4;
  }
  run.results[0].error = 3e-4;
  EXPECT_THAT(text_of(suite_sections(run)), ContainsRegex("450.0 TFLOP/s +1.50x"));
}

TEST(FindingsSection, TellsASharedFindingOnceAtItsWorstRow) {
  headroom::Run run;
  add_race(run, DType::f32, 10, 1, 2);
  add_race(run, DType::f32, 20, 1, 4);
  for (Result& row : run.results) {
    row.fraction_of_limit = 1 / row.seconds.value;
    row.findings = {{.id = row.impl == impl::cublas ? FindingId::below_limit : FindingId::at_limit,
                     .message = "Told."}};
  }
  const std::string text = text_of(findings_section({run, false}, 1));
  EXPECT_THAT(text, HasSubstr("below-limit (inferred): cuBLAS, gemv f32 20x20 (and 1 more)"));
  EXPECT_THAT(text, HasSubstr("have 1 more"));
}

TEST(FindingsSection, TellsACliffsCureOnceAndLeavesTheCliffOutOfASurvey) {
  headroom::Run run;
  add_race(run, DType::f32, 10, 1, 2);
  const Finding cause{
      .id = FindingId::unaligned, .message = "Odd.", .next_step = "Pad.", .results = {1}};
  run.results[1].findings = {cause};
  run.findings = {{.id = FindingId::cliff, .message = "Falls.", .next_step = "Pad."}, cause};
  EXPECT_EQ(text_of(findings_section({run, false}, 9)),
            "Findings\n  cliff (inferred)\n    Falls.\n    Next: Pad.\n  unaligned (inferred)\n  "
            "  Odd.\n");
  EXPECT_EQ(text_of(findings_section({run, false}, 9, Scope::first_of_each_row)),
            "Findings\n  unaligned (inferred): cuBLAS, gemv f32 10x10\n    Odd.\n    Next: Pad.\n");
}

TEST(GapsSection, StartsFromTheRoofThatBinds) {
  std::vector<Result> rows{{.problem = {.op = Op::gemm},
                            .seconds = Seconds{1},
                            .flops = Flops{4e14},
                            .bytes = Bytes{1e12},
                            .bound = Bound::compute,
                            .gap = {{"clock", 0.8}, {"unexplained", 0.5}}}};
  EXPECT_THAT(gap_of(rows[0], {}).caption,
              HasSubstr("1000 TFLOP/s x 0.800 clock x 0.500 unexplained = 400.0 TFLOP/s"));
  rows[0].bound = Bound::memory;
  rows[0].gap = {{"unexplained", 0.5}};
  EXPECT_THAT(gap_of(rows[0], {}).caption, HasSubstr("2000 GB/s x 0.500 unexplained = 1000 GB/s"));
}

TEST(RacesTable, PutsRivalsAndTheLimitInOneUnit) {
  headroom::Run run;
  for (int size = 1; size <= 7; ++size) add_race(run, DType::f32, size, 0.08, 0.5);
  run.results[3].verified = false;
  run.results[0].fraction_of_limit = 0.5;
  run.results[0].findings = {{.id = FindingId::below_limit}};
  run.results[1].findings = {{.id = FindingId::unaligned}};
  EXPECT_THAT(
      text_of(bench_sections({run, false})),
      ContainsRegex(
          "12.5 +2.00 +25.0 +TB/s +50.0% +6.25x +below-limit; cuBLAS: unaligned\n +2x2 +WRONG"));
}

TEST(CeilingsTable, ShowsTheShareOfThePeakAtTheMeasuredClock) {
  const DeviceRecord device{.peaks = {{{MathUnit::fp32, {FlopRate{100e12}, Hertz{2e9}}}}},
                            .ceilings = {{{MathUnit::fp32, {FlopRate{72e12}, Hertz{1.5e9}}}}}};
  EXPECT_THAT(text_of(headline_ceilings(device)), ContainsRegex("72.0% +1500 MHz +96.0%"));
}

TEST(CeilingsTable, ListsAUnitThatWasProbedOnlyInASlowerWay) {
  const DeviceRecord device{.peaks = {{{MathUnit::tensor_fp16, {FlopRate{2000e12}}}}},
                            .probes = {{"tensor_fp16", "mma.sync", "", 500e12}}};
  EXPECT_THAT(text_of(headline_ceilings(device)),
              ContainsRegex("2000 TFLOP/s\n +mma.sync .* 25.0%"));
}

TEST(Documents, OfEveryRecordedRunCanBeShownInEitherMedium) {
  for (const char* name :
       {"h100_cases", "h100_gemm_near_4096", "h100_survey", "h200_torch_training"}) {
    auto run = open_saved_run(std::string(HEADROOM_SOURCE_DIR "/tests/recorded/") + name + ".json")
                   .value();
    diagnose_without_words(run);
    const std::string brief = brief_report(run);
    const std::string full = render_text(build_document(run, Length::full), {.width = 300});
    std::ostringstream page;
    render_page(page, build_document(run, Length::brief));
    EXPECT_LT(brief.size(), full.size()) << name;
    for (const std::string& text : {brief, full, page.str()}) {
      EXPECT_THAT(text, HasSubstr(run.devices.at(0).name)) << name;
      EXPECT_THAT(text, HasSubstr("Findings")) << name;
    }
  }
}

}  // namespace
}  // namespace headroom::report
