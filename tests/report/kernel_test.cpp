#include <gmock/gmock.h>

#include <sstream>

#include "headroom/inspection.hpp"
#include "model/text.hpp"
#include "report/build.hpp"

namespace headroom {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

Run run_without_rows() {
  return {.command = "kernel",
          .devices = {{.name = "GPU"}},
          .sources = {{"src/tile.cu",
                       {{"6", "  tile[j][x] = in[i];"}, {"8", "  out[i] = tile[x][j];  // <b>"}}},
                      {"util.cuh", {{"8", "return a * 0.5;"}}}}};
}

Inspection tile_inspection(const std::string& name) {
  return {.launch_line = name + "<<<n, 256>>>()",
          .compiled = {.architecture = "sm_90", .registers = 32, .occupancy = 1, .waves = 62},
          .counts = {{"warp_instructions", 100}},
          .lines = {{0, 6, {{"warp_instructions", 25}}},
                    {0,
                     8,
                     {{"warp_instructions", 75},
                      {"passes_per_shared_load", 32},
                      {"needed_passes_per_shared_load", 1}}}}};
}

Result& add_kernel(Run& run, const std::string& name, double microseconds, Inspection inspection) {
  return run.results.emplace_back(
      Result{.impl = name,
             .set = "n=8",
             .seconds = Seconds{microseconds * 1e-6},
             .bytes = Bytes{3e8},
             .bound = Bound::memory,
             .fraction_of_limit = 100 / microseconds,
             .inspection = std::make_shared<Inspection>(std::move(inspection))});
}

const Finding conflicts{.id = FindingId::bank_conflicts,
                        .basis = Basis::measured,
                        .message = "A column lies in one bank.",
                        .next_step = "Pad the tile.",
                        .max_speedup = 2,
                        .line = 8};

std::size_t occurrences(const std::string& text, const std::string& part) {
  const std::size_t at = text.find(part);
  return at == std::string::npos ? 0 : 1 + occurrences(text.substr(at + 1), part);
}

std::string page_of(const Run& run) {
  std::ostringstream page;
  write_html(page, run);
  return page.str();
}

TEST(KernelReport, LeadsWithTheFirstFindingAndQuotesItsLine) {
  auto run = run_without_rows();
  Inspection inspection = tile_inspection("flip");
  inspection.uncounted = {"tex.2d"};
  add_kernel(run, "flip", 200, inspection).findings = {
      conflicts, {.id = FindingId::fp64_promotion, .message = "m", .line = 8, .file = "util.cuh"}};
  EXPECT_THAT(brief_report(run, {.width = 200}),
              AllOf(HasSubstr("flip takes 200.0 us, 50.0% of its limit. Start with bank-conflicts "
                              "at tile.cu:8: up to 2.00x faster."),
                    HasSubstr("bank-conflicts: tile.cu:8; up to 2.00x faster\n    | out[i] ="),
                    HasSubstr("util.cuh:8\n    | return a * 0.5;"),
                    ContainsRegex("> +8 +75% +out.*\n += shared loads at 32 passes .1 would do."),
                    HasSubstr("Not counted: tex.2d")));
  EXPECT_THAT(page_of(run), AllOf(HasSubstr("// &#60;b&#62;"), Not(HasSubstr("// <b>"))));
}

TEST(KernelReport, SaysWhichLinesRetriesAreNotCounted) {
  auto run = run_without_rows();
  Inspection inspection = tile_inspection("sum");
  add_kernel(run, "plain", 200, tile_inspection("plain"));
  EXPECT_THAT(brief_report(run, {}), Not(HasSubstr("retries")));
  inspection.lines[0].counts["looped_atomic_requests"] = 8;
  add_kernel(run, "sum", 200, inspection);
  EXPECT_THAT(brief_report(run, {.width = 200}),
              HasSubstr("the retries of the atomics at tile.cu:6. "));
  EXPECT_THAT(page_of(run), HasSubstr("retries are not counted"));
}

TEST(KernelReport, AnArrayThatStaysInRegistersIsNotCalledLocal) {
  const auto report_with = [](Bytes local_memory) {
    auto run = run_without_rows();
    Inspection inspection{.compiled = {.local_memory = local_memory},
                          .lines = {{0, 6, {{"local_instructions", 17}}}}};
    add_kernel(run, "sum", 1, inspection).seconds = {};
    return brief_report(run, {});
  };
  EXPECT_THAT(report_with(Bytes{256}), HasSubstr("= local memory"));
  EXPECT_THAT(report_with(Bytes{0}), Not(HasSubstr("= local memory")));
}

TEST(KernelReport, DoesNotRankACopyAboveATranspose) {
  auto run = run_without_rows();
  add_kernel(run, "naive", 400, tile_inspection("naive"));
  Inspection copy = tile_inspection("copy");
  copy.difference = OutputDifference{.reference = "naive"};
  add_kernel(run, "copy", 100, copy);
  add_kernel(run, "padded", 125, tile_inspection("padded"));
  EXPECT_THAT(brief_report(run, {.width = 200}),
              AllOf(HasSubstr("padded is the fastest, 3.20x the speed of naive"),
                    HasSubstr("1 launch line gives a different output"),
                    ContainsRegex("padded [^\n]*3.20x[^\n]*\n +naive [^\n]*1.00x[^\n]*\n"
                                  " +copy [^\nx]*different-output")));
}

TEST(KernelReport, DoesNotRankALaunchWhoseOutputIsUnchecked) {
  auto run = run_without_rows();
  add_kernel(run, "gather", 400, tile_inspection("gather"));
  Inspection other = tile_inspection("post");
  other.was_compared = false;
  add_kernel(run, "post", 100, other);
  EXPECT_THAT(brief_report(run, {.width = 200}),
              AllOf(HasSubstr("gather takes 400.0 us"), HasSubstr("could not be checked"),
                    Not(HasSubstr("fastest")), Not(HasSubstr("4.00x"))));

  add_kernel(run, "sorted", 200, tile_inspection("sorted"));
  EXPECT_THAT(brief_report(run, {.width = 200}), HasSubstr("sorted is the fastest, 2.00x"));
  run.results.front().host_bound = true;
  EXPECT_THAT(brief_report(run, {.width = 200}), Not(HasSubstr("2.00x")));
}

TEST(KernelReport, TellsASweepsFindingOnce) {
  auto run = run_without_rows();
  for (int n = 1; n <= 300; ++n) {
    Result& row = add_kernel(run, "flip<" + std::to_string(n) + ">", 200, tile_inspection("flip"));
    row.set = "n=" + std::to_string(n);
    row.findings = {conflicts};
  }
  const std::string report = brief_report(run, {});
  EXPECT_EQ(occurrences(report, conflicts.message), 1);
  EXPECT_THAT(report, AllOf(HasSubstr("(and 299 more)"), HasSubstr("first 200 of 300 rows")));
}

TEST(KernelReport, DrawsOneKernelsCurvesTogetherFromZero) {
  auto run = run_without_rows();
  for (const char* type : {"int", "long"}) {
    for (const int n : {0, 1, 4, 16, 64, 256}) {
      Inspection inspection = tile_inspection("flip");
      inspection.variables["n"] = n;
      add_kernel(run, "flip<" + std::to_string(n) + ">", 200 + n, inspection).set =
          std::string("T=") + type + " n=" + std::to_string(n);
    }
  }
  EXPECT_THAT(brief_report(run, {}),
              AllOf(HasSubstr("\nflip: GB/s by n"), HasSubstr("* T=int, o T=long")));
}

TEST(KernelReport, GivesAKernelThatDidNotRunNoTimeOrRate) {
  auto run = run_without_rows();
  for (const char* name : {"a", "b"}) {
    add_kernel(run, name, 0, tile_inspection(name)).fraction_of_limit.reset();
    const std::string page = page_of(run);
    for (const std::string& text : {brief_report(run, {}), page.substr(page.find("<body>"))}) {
      EXPECT_THAT(text, AllOf(HasSubstr("Compiled for sm_90, and not run"), HasSubstr("32"),
                              Not(ContainsRegex("Time|B/s|inf|nan"))));
    }
  }
}

TEST(KernelReport, StaysSmallAndSafeWhateverTheSource) {
  auto run = run_without_rows();
  Inspection inspection = tile_inspection("huge");
  inspection.lines.push_back({7, 1, {{"fp32_flops", 1}}});
  for (int line = 1; line <= 5000; ++line) {
    run.sources[0].lines[std::to_string(line)] = "\x1b[2J" + std::string(1000, 'x');
    inspection.lines.push_back({0, line, {{"fp32_flops", line}}});
  }
  add_kernel(run, "huge", 200, inspection).findings = {conflicts};
  const std::string report = brief_report(run, {.width = 80});
  EXPECT_THAT(report, AllOf(Not(HasSubstr("\x1b")), ContainsRegex("> +8 ")));
  EXPECT_LT(split(report, '\n').size(), 70);
  for (const std::string_view line : split(report, '\n')) EXPECT_LE(line.size(), 220);
  EXPECT_LT(page_of(run).size(), 400'000);
}

}  // namespace
}  // namespace headroom
