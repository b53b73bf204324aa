#include "diagnose/compare/compare.hpp"

#include <gmock/gmock.h>

#include <random>

#include "diagnose/compared_runs.hpp"
#include "headroom/error.hpp"
#include "headroom/trace.hpp"
#include "model/statistics.hpp"
#include "model/text.hpp"

namespace headroom::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Run slowed(RowIndex row, double factor, Run run = baseline()) {
  slow_down(run.results[row], factor);
  return run;
}

std::vector<std::string> verdicts(const Run& compared) {
  std::vector<std::string> names;
  names.reserve(compared.results.size());
  for (const Result& row : compared.results) {
    names.emplace_back(row.comparison ? name_of(row.comparison->verdict) : "new");
  }
  return names;
}

std::string gate_on(Run before, Run after, Gate gate = {0.05}) {
  return failures(compare_pair(std::move(before), std::move(after), gate));
}

TEST(Pair, FivePercentOnAGpuIsARegressionAndFailsThatGate) {
  const headroom::Run compared = compare_pair(baseline(), slowed(our_transpose, 1.05), Gate{0.05});
  EXPECT_THAT(verdicts(compared), ElementsAre("slower", "same", "same"));
  ASSERT_THAT(ids(compared.findings), ElementsAre("regression"));
  EXPECT_NEAR(compared.findings[0].evidence.at("change"), 0.05, 1e-12);
  EXPECT_EQ(compared.findings[0].ruled_out.size(), 2U);
  EXPECT_EQ(failures(compared), "The Headroom f32 transpose at 8192x8192 is 5.0% slower");
  EXPECT_EQ(failures(compare_pair(baseline(), slowed(our_transpose, 1.05), Gate{0.06})), "");
}

TEST(Pair, AUsersKernelIsNamedAsARow) {
  auto before = baseline();
  before.results[our_transpose].problem = {.op = Op::custom};
  before.results[our_transpose].impl = "blur";
  before.results[our_transpose].launch.emplace();
  EXPECT_EQ(failures(compare_pair(before, slowed(our_transpose, 1.1, before), Gate{0.05})),
            "The blur row is 10.0% slower");
}

TEST(Pair, ASpeedUpIsNoFinding) {
  const headroom::Run compared = compare_pair(baseline(), slowed(vendor_gemm, 0.8), Gate{0});
  EXPECT_THAT(verdicts(compared), ElementsAre("same", "same", "faster"));
  EXPECT_THAT(compared.findings, IsEmpty());
  EXPECT_EQ(failures(compared), "");
}

TEST(Pair, NoiseSeldomRaisesAnAlarmAndSeldomHidesOne) {
  std::mt19937 engine(1);
  int false_alarms = 0;
  int caught = 0;
  for (int trial = 0; trial < 100; ++trial) {
    const auto raises = [&](auto after, double noise) {
      auto before = remeasured(baseline(), engine, 0.004, noise);
      after = remeasured(std::move(after), engine, 0.004, noise);
      return !compare_pair(std::move(before), std::move(after)).findings.empty();
    };
    false_alarms += raises(baseline(), 0.002 * trial);
    caught += raises(slowed(our_transpose, 1.05), 0.01);
  }
  EXPECT_LE(false_alarms, 2);
  EXPECT_GE(caught, 99);
}

TEST(Pair, ALowerClockExcusesARowOnlyIfACeilingFellWithIt) {
  auto after = slowed(vendor_gemm, 1.25);
  after.results[vendor_gemm].clock = Hertz{1200e6};
  EXPECT_THAT(gate_on(baseline(), after), HasSubstr("25.0% slower"));
  EXPECT_THAT(compare_pair(baseline(), after).findings.at(0).message, HasSubstr("more power"));

  FlopRate& ceiling = after.devices[0].ceilings.math[MathUnit::tensor_fp16].rate;
  ceiling = ceiling / 1.25;
  const headroom::Run compared = compare_pair(baseline(), after, Gate{0.05});
  EXPECT_THAT(verdicts(compared), ElementsAre("same", "same", "clock"));
  ASSERT_THAT(ids(compared.findings), ElementsAre("clock-drop"));
  EXPECT_THAT(compared.findings[0].message, HasSubstr("1200 MHz against 1500 MHz"));
  EXPECT_EQ(failures(compared), "");

  const headroom::Run both = compare_pair(baseline(), slowed(vendor_gemm, 1.1, after), Gate{0.05});
  EXPECT_NEAR(both.results[vendor_gemm].comparison->own_change.value(), 0.1, 1e-9);
  EXPECT_THAT(failures(both), HasSubstr("slower"));
}

TEST(Pair, AClockThatLeavesTheCopyAloneDoesNotExcuseATranspose) {
  auto after = slowed(our_transpose, 1.1);
  for (Result& row : after.results) row.clock = *row.clock / 1.1;
  EXPECT_EQ(verdicts(compare_pair(baseline(), after))[our_transpose], "slower");
  EXPECT_EQ(verdicts(compare_pair(baseline(), slowed(plain_copy, 1.1, after)))[our_transpose],
            "clock");
}

TEST(Pair, ASlowerYardstickExcusesARowOnlyOnACpu) {
  const auto compare_on = [](DeviceKind kind) {
    return compare_pair(baseline(kind),
                        slowed(our_transpose, 1.6, slowed(plain_copy, 1.6, baseline(kind))),
                        Gate{0.05});
  };
  EXPECT_THAT(verdicts(compare_on(DeviceKind::cpu)), ElementsAre("machine", "machine", "same"));
  EXPECT_EQ(failures(compare_on(DeviceKind::cpu)), "");
  const headroom::Run gpu = compare_on(DeviceKind::cuda);
  EXPECT_THAT(verdicts(gpu), ElementsAre("slower", "machine", "same"));
  EXPECT_THAT(gpu.findings.at(0).message, HasSubstr("the machine has changed too"));
}

TEST(Gate, NoNoiseExcusesASlowerMedian) {
  auto busy = slowed(vendor_gemm, 2, baseline(DeviceKind::cpu));
  busy.devices[0].busy = true;
  EXPECT_THAT(gate_on(baseline(DeviceKind::cpu), busy), HasSubstr("too noisy to judge"));

  std::mt19937 engine(3);
  for (int trial = 0; trial < 100; ++trial) {
    const auto after = remeasured(slowed(our_transpose, 3), engine, 0, 0.004 * trial);
    EXPECT_NE(gate_on(baseline(), after), "");
  }
}

TEST(Gate, AnEqualMedianPassesOnlyIfItIsKnownWellEnough) {
  auto after = baseline();
  std::vector<Seconds>& samples = after.results[our_transpose].samples;
  for (std::size_t i = 0; i < 4; ++i) {
    samples[i] = samples[i] / 2;
    samples[8 - i] = samples[8 - i] * 2;
  }
  EXPECT_EQ(verdicts(compare_pair(baseline(), after, Gate{0.05}))[our_transpose], "unclear");
  EXPECT_THAT(gate_on(baseline(), after), HasSubstr("too noisy to judge"));
  EXPECT_EQ(gate_on(after, after), "");
  EXPECT_EQ(gate_on(slowed(our_transpose, 10), after), "");
}

TEST(Gate, UnchangedCodeOnAGpuPasses) {
  std::mt19937 engine(4);
  for (int trial = 0; trial < 100; ++trial) {
    const auto before = remeasured(baseline(), engine, 0.004, 0.02);
    EXPECT_EQ(gate_on(before, remeasured(baseline(), engine, 0.004, 0.02)), "");
  }
}

TEST(Gate, AMissingRowFailsUnlessItIsAllowedOrAYardstick) {
  const auto without = [](std::initializer_list<RowIndex> rows) {
    auto run = baseline();
    for (const RowIndex row : rows) run.results.erase(run.results.begin() + row);
    return run;
  };
  EXPECT_THAT(gate_on(baseline(), without({vendor_gemm})), HasSubstr("8192x8192x8192 is missing"));
  EXPECT_EQ(gate_on(baseline(), without({vendor_gemm}), {0.05, true}), "");
  EXPECT_EQ(gate_on(baseline(), without({plain_copy})), "");
  EXPECT_EQ(gate_on(without({vendor_gemm}), baseline()), "");
  EXPECT_THROW(gate_on(baseline(), without({vendor_gemm, our_transpose}), {0.05, true}),
               InputError);

  auto batched = baseline();
  batched.results[vendor_gemm].problem.batch = 8;
  EXPECT_THAT(gate_on(batched, baseline()), HasSubstr("(batch 8) at 8192x8192x8192 is missing"));
}

TEST(Gate, BothRunsMustBeWholeAndOfOneModel) {
  auto other = baseline();
  other.interrupted = true;
  EXPECT_EQ(gate_on(baseline(), other, {0.05, true}), "The second run was interrupted");
  EXPECT_EQ(gate_on(other, baseline()), "The first run was interrupted");
  other = baseline();
  other.devices[0].name = "NVIDIA H200";
  EXPECT_THAT(gate_on(baseline(), other), HasSubstr("to NVIDIA H200"));
  other = baseline();
  other.devices[0].spec.processors = 60;
  EXPECT_THAT(gate_on(other, baseline()), HasSubstr("60 SMs"));
}

TEST(Gate, ARowThatLostItsCheckFails) {
  auto checked = baseline();
  checked.results[our_transpose].verified = true;
  EXPECT_THAT(gate_on(checked, baseline()), HasSubstr("no longer checked"));
  EXPECT_EQ(gate_on(baseline(), checked), "");
}

TEST(Gate, DevicesMatchInAnyOrder) {
  auto before = baseline();
  before.devices.push_back(run_on("T4").devices[0]);
  before.results.push_back(slowed(vendor_gemm, 10).results[vendor_gemm]);
  before.results.back().device = 1;
  auto after = before;
  std::ranges::reverse(after.devices);
  for (Result& row : after.results) row.device = 1 - row.device;
  EXPECT_EQ(gate_on(before, after), "");
}

/// A kernel, a GEMM and a trifle, each called 100 times.
Run program(double kernel_ms = 1, double gemm_ms = 2, std::size_t calls = 100) {
  Run run = live_h100();
  run.results = {
      {.impl = "blur",
       .seconds = Seconds{kernel_ms / 1e3},
       .kernel = "blur",
       .launch = LaunchShape{{64, 1, 1}, {256, 1, 1}}},
      {.problem = gemm({8192, 50257, 768}), .impl = "cublas", .seconds = Seconds{gemm_ms / 1e3}},
      {.impl = "trifle", .seconds = Seconds{1e-6}}};
  Trace trace{.exit_status = 0, .timelines = {Timeline{}}};
  for (Result& row : run.results) {
    Traced traced{.calls = calls, .total = row.seconds * static_cast<double>(calls)};
    if (row.problem.op == Op::gemm) traced.gemm.emplace();
    trace.timelines[0].busy += traced.total;
    row.origin = Origin::traced;
    row.traced = std::make_shared<Traced>(traced);
  }
  run.trace = std::make_shared<Trace>(trace);
  return run;
}

Run with_trace(Run run, const auto& change) {
  auto trace = std::make_shared<Trace>(*run.trace);
  change(*trace);
  run.trace = trace;
  return run;
}

TEST(Programs, AreGatedOnWorkingTimeLaunchesAndExit) {
  auto jittered = program(1.01);
  slow_down(jittered.results.back(), 1.8);
  EXPECT_EQ(gate_on(program(), jittered), "");
  EXPECT_THAT(gate_on(program(), program(1, 2, 1000)),
              AllOf(HasSubstr("working time"), HasSubstr("from 300 to 3000")));
  EXPECT_THAT(gate_on(program(), program(0.5, 1, 200)), HasSubstr("launches have risen"));
  EXPECT_EQ(gate_on(program(), program(0.2, 0.4, 200)), "");
  const auto after = [](const auto& change) {
    return gate_on(program(), with_trace(program(), change));
  };
  EXPECT_THAT(after([](Trace& trace) { trace.timelines[0].idle = Seconds{0.1}; }),
              HasSubstr("working time"));
  EXPECT_THAT(after([](Trace& trace) { trace.exit_status = 3; }), HasSubstr("status 3"));
  EXPECT_THAT(after([](Trace& trace) { trace.signal = 11; }), HasSubstr("signal 11"));
  EXPECT_THAT(after([](Trace& trace) { trace.dropped = 7; }), HasSubstr("lost 7 records"));
}

TEST(Programs, ARowWithAnotherGridOrShapeIsPaired) {
  const auto reshaped = [](headroom::Run run) {
    run.results[0].launch->grid[0] = 512;
    run.results[1].problem.shape[1] = 50304;
    return run;
  };
  const auto fixed = compare_pair(program(), reshaped(program(0.5, 0.25)), Gate{0.05});
  EXPECT_THAT(verdicts(fixed), ElementsAre("faster", "faster", "same"));
  EXPECT_EQ(fixed.results[1].comparison->baseline_shape, (Shape{8192, 50257, 768}));
  EXPECT_NEAR(fixed.results[1].comparison->change, -0.875, 1e-9);
  EXPECT_EQ(failures(fixed), "");
  EXPECT_EQ(gate_on(program(), reshaped(program(1.5, 1))), "The blur row is 50.0% slower");
}

TEST(Pair, RowsWithoutSamplesAreGatedOnSecondsAlone) {
  auto before = baseline(DeviceKind::cpu);
  for (Result& row : before.results) row.samples.clear();
  auto after = slowed(vendor_gemm, 1.01, before);
  EXPECT_EQ(failures(compare_pair(before, after, Gate{0.05})), "");
  EXPECT_THAT(failures(compare_pair(before, after, Gate{0.005})), HasSubstr("slower"));

  after = slowed(vendor_gemm, 1.06, before);
  EXPECT_EQ(compare_pair(before, after).findings.at(0).basis, Basis::inferred);
  after.results[vendor_gemm].clock = Hertz{1500e6 / 1.06};
  EXPECT_THAT(failures(compare_pair(before, after, Gate{0.05})), HasSubstr("slower"));
}

TEST(Pair, AWrongResultFailsTheGate) {
  auto after = baseline();
  after.results[our_transpose].verified = false;
  EXPECT_THAT(failures(compare_pair(baseline(), after, Gate{0.05})), HasSubstr("wrong result"));
}

TEST(Pair, RowsMatchInAnyOrderAndTheRestAreNamed) {
  auto after = baseline();
  std::ranges::reverse(after.results);
  after.results[0].timing = Timing::hot;
  after.devices[0].name = "H200";
  const headroom::Run compared = compare_pair(baseline(), after);
  EXPECT_THAT(verdicts(compared), ElementsAre("new", "same", "same"));
  EXPECT_THAT(compared.notes,
              ElementsAre(HasSubstr("to H200"), HasSubstr("8192x8192x8192 is only in the first")));
}

TEST(Pair, RunsWithNothingInCommonAreRefused) {
  EXPECT_THAT([] { compare_pair({}, {}); },
              testing::ThrowsMessage<InputError>(HasSubstr("the first run has no rows")));
  EXPECT_THROW(compare_pair(live_h100(), live_h100(), Gate{0.05}), InputError);
  EXPECT_EQ(compare_pair(live_h100(), live_h100()).devices.size(), 2U);
}

}  // namespace
}  // namespace headroom::test
