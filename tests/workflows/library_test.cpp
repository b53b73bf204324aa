#include <gmock/gmock.h>
#include <omp.h>

#include <chrono>
#include <cmath>
#include <future>
#include <thread>

#include "headroom/headroom.hpp"
#include "record/files.hpp"
#include "workflows/known_ceilings.hpp"

namespace headroom {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::StrEq;
using testing::ThrowsMessage;

constexpr Bandwidth read_ceiling{10e9};
constexpr Bandwidth copy_ceiling{5e9};
const Workload some_reads{.read = Bytes{1e6}};

void nothing() {}
void a_millisecond() { std::this_thread::sleep_for(1ms); }

auto named(const char* impl) { return Field(&Result::impl, impl); }

class Library : public testing::Test {
  KnownCeilings known_{
      "cpu",
      {.math = {{MathUnit::fp32, {FlopRate{100e9}}}},
       .bandwidth = {{DataPath::dram_read, read_ceiling}, {DataPath::dram_copy, copy_ceiling}}}};
};

TEST_F(Library, ACallableIsTimedAndJudgedByTheCeilings) {
  const headroom::Run run = measure(a_millisecond, {.flops = Flops{1e7}}, {.timing = Timing::hot});
  ASSERT_THAT(run.results, ElementsAre(named("kernel")));
  const Result& row = run.results.front();
  EXPECT_GE(row.seconds.value, 1e-3);
  EXPECT_GE(row.samples.size(), 3U);
  EXPECT_EQ(row.bound, Bound::compute);
  EXPECT_NEAR(*row.fraction_of_limit * row.seconds.value, 1e7 / 100e9, 1e-9);
  EXPECT_EQ(row.findings.front().id, FindingId::below_limit);
  EXPECT_THAT(text_report(run), AllOf(HasSubstr("hot timing"), HasSubstr("below-limit")));
}

TEST_F(Library, ATraceOfAProgramThatUsedNoGpuHasAReport) {
  const headroom::Run run{.command = "run",
                          .trace = std::make_shared<Trace>(
                              Trace{.command = {"ls"}, .wall = Seconds{1}, .exit_status = 3})};
  EXPECT_THAT(text_report(run), HasSubstr("exited with status 3"));
}

TEST_F(Library, WritesAreJudgedAsWritesEvenOnceSaved) {
  const TemporaryFolder folder;
  save_run(measure(a_millisecond, {.read = Bytes{1e6}, .written = Bytes{1e6}}), folder / "a.JSON");
  headroom::Run run = load_run(folder / "a.JSON");
  diagnose(run);
  const Result& row = run.results.front();
  EXPECT_NEAR(*row.fraction_of_limit * row.seconds.value, (Bytes{2e6} / copy_ceiling).value, 1e-9);
}

TEST_F(Library, ANamedOpHasItsYardstickAndRivalsOnRequest) {
  const Workload gemv{.op = Op::gemv, .shape = {64, 32}};
  const headroom::Run alone = measure({{"b", nothing}, {"a", nothing}}, gemv);
  EXPECT_THAT(alone.results, ElementsAre(named("b"), named("a"), named(impl::read)));
  EXPECT_EQ(alone.results.front().flops, Flops{2 * 64 * 32});

  const headroom::Run raced = measure(nothing, gemv, {.timing = Timing::hot, .rivals = true});
  EXPECT_EQ(raced.results.at(0).impl, "kernel");
  EXPECT_EQ(raced.results.at(1).impl, impl::ours);
  EXPECT_EQ(raced.results.at(1).verified, true);
}

TEST_F(Library, AProblemTooLargeToDuplicateIsStillTimed) {
  const headroom::Run run =
      measure(nothing, {.op = Op::transpose, .shape = {1 << 30, 1 << 30}}, {.timing = Timing::hot});
  EXPECT_THAT(run.results, ElementsAre(named("kernel")));
  EXPECT_THAT(run.notes, testing::Contains(HasSubstr("No plain read or copy ran beside it")));
}

TEST_F(Library, AFailedCheckIsAFinding) {
  int output = 0;
  const auto check = [&](const auto& run_once) {
    output = 0;
    run_once();
    return output == 1;
  };
  const headroom::Run run =
      measure({{"right", [&] { ++output; }, check}, {"wrong", nothing, check}}, some_reads,
              {.timing = Timing::hot});
  EXPECT_EQ(run.results.at(0).verified, true);
  EXPECT_EQ(run.results.at(1).verified, false);
  EXPECT_THAT(run.results.at(1).findings,
              testing::Contains(AllOf(Field(&Finding::id, FindingId::different_output),
                                      Field(&Finding::message, Not(HasSubstr("error is"))))));
}

TEST_F(Library, EachColdSampleMeetsRestoredInputs) {
  bool is_fresh = false;
  std::size_t fresh_calls = 0;
  const headroom::Run run = measure([&] { fresh_calls += std::exchange(is_fresh, false); },
                                    some_reads, {.restore = [&] { is_fresh = true; }});
  EXPECT_EQ(fresh_calls, run.results.front().samples.size());
}

TEST_F(Library, WhatACallableThrowsPassesThroughAndLeavesNoTrace) {
  const int threads = omp_get_max_threads();
  omp_set_num_threads(1000);
  for (const int good_calls : {0, 3}) {
    int calls = 0;
    const auto failing = [&] {
      if (calls++ == good_calls) throw InputError("mine");
    };
    EXPECT_THAT([&] { measure(failing, some_reads, {.timing = Timing::hot}); },
                ThrowsMessage<InputError>(StrEq("mine")));
  }
  EXPECT_EQ(omp_get_max_threads(), 1000);
  omp_set_num_threads(threads);
}

TEST_F(Library, EveryEntryPointWorksOnANewThread) {
  const auto on_new_thread = [](const auto& call) {
    return std::async(std::launch::async, call).get();
  };
  const auto lone = [] { return measure(a_millisecond, some_reads, {.timing = Timing::hot}); };
  EXPECT_GE(on_new_thread(lone).results.at(0).seconds.value, 1e-3);
  const auto several = [] {
    return measure({{"a", nothing}, {"b", nothing}}, some_reads, {.timing = Timing::hot});
  };
  EXPECT_THAT(on_new_thread(several).results, ElementsAre(named("a"), named("b")));
  const headroom::Run probed = on_new_thread([] { return measure_ceilings(DeviceKind::cpu); });
  EXPECT_EQ(probed.devices.at(0).ceilings.bandwidth.at(DataPath::dram_read), read_ceiling);
}

TEST_F(Library, CeilingsOutliveTheirCache) {
  const auto dram_read = [] {
    return measure_ceilings(DeviceKind::cpu)
        .devices.at(0)
        .ceilings.bandwidth.at(DataPath::dram_read);
  };
  const bool was_busy = measure_ceilings(DeviceKind::cpu).devices.at(0).busy;
  if (was_busy) GTEST_SKIP() << "a busy machine's ceilings are not kept";
  setenv("XDG_CACHE_HOME", "/dev/null", 1);
  EXPECT_EQ(dram_read(), read_ceiling);
}

TEST(LibraryInput, WhatCannotBeTimedIsRefusedByName) {
  const auto expect_refusal = [](const std::vector<Candidate>& candidates, const Workload& workload,
                                 const MeasureOptions& options, const char* text) {
    EXPECT_THAT([&] { measure(candidates, workload, options); },
                ThrowsMessage<InputError>(HasSubstr(text)));
  };
  const std::vector<Candidate> one{{"a", nothing}};
  const Workload gemv{.op = Op::gemv, .shape = {4, 4}};
  expect_refusal(one, {}, {}, "the workload is empty");
  expect_refusal(one, {.read = Bytes{-1}}, {}, "read is -1");
  expect_refusal(one, {.flops = Flops{std::nan("")}}, {}, "flops is nan");
  expect_refusal(one, {.op = Op::gemm, .shape = {4, 4}}, {}, "3 sizes, not 2");
  expect_refusal(one, {.op = Op::gemv, .shape = {4, 0}}, {}, "4x0");
  expect_refusal(one, {.op = Op::gemv, .layout = Layout::nt, .shape = {4, 4}}, {}, "layout nt");
  expect_refusal(one, some_reads, {.budget = Seconds{0}}, "the budget is 0");
  expect_refusal(one, some_reads, {.rivals = true}, "has rivals");
  expect_refusal(one, some_reads, {.timing = Timing::hot, .restore = nothing}, "use Timing::cold");
  expect_refusal({}, some_reads, {}, "no candidate");
  expect_refusal({{"a"}}, some_reads, {}, "'a' has no callable");
  expect_refusal({{"a", nothing}, {"a", nothing}}, some_reads, {}, "two candidates are named 'a'");
  expect_refusal({{"read", nothing}}, gemv, {}, "'read' is the name of a row");
  expect_refusal({{"a", nothing}, {"b", [](CUstream_st*) {}}}, gemv, {}, "takes a stream");
}

TEST(LibraryRuns, ATimeFromElsewhereIsDiagnosedAndReported) {
  headroom::Run run{
      .devices = {gpu_named("RTX 3090")},
      .results = {{.problem = {.op = Op::gemv, .dtype = DType::f32, .shape = {16384, 16384}},
                   .seconds = Seconds{1e-6}}}};
  diagnose(run);
  EXPECT_EQ(run.results.front().findings.at(0).id, FindingId::above_limit);
  EXPECT_THAT(text_report(run), AllOf(HasSubstr("above-limit"), Not(HasSubstr("\x1b["))));
  EXPECT_THAT(text_report(run, {.color = true}), HasSubstr("\x1b["));

  const TemporaryFolder folder;
  save_run(run, folder / "run.html");
  save_run(run, folder / "run.csv");
  EXPECT_THAT(read_file(folder / "run.html"), HasSubstr("<html"));
  EXPECT_THAT(read_file(folder / "run.csv"), HasSubstr("16384x16384"));
  write_file(folder / "mine.json", [](std::ostream& out) { out << "{}"; });
  EXPECT_THROW(save_run(run, folder / "mine.json"), InputError);
  EXPECT_EQ(read_file(folder / "mine.json"), "{}");
  EXPECT_THAT([&] { save_run(run, folder / "run.txt"); },
              ThrowsMessage<InputError>(HasSubstr("names no format")));
  EXPECT_THAT([&] { load_run(folder / "run.csv"); },
              ThrowsMessage<InputError>(HasSubstr("run.csv")));
}

}  // namespace
}  // namespace headroom
