#include "diagnose/compare/compare.hpp"

#include <gmock/gmock.h>

#include <random>

#include "diagnose/runs.hpp"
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

enum RowIndex { our_transpose, plain_copy, vendor_gemm };

Run baseline(DeviceKind kind = DeviceKind::cuda) {
  Run run = live_h100();
  run.devices[0].kind = kind;
  sampled(add_gbs(run, transpose(8192), 2900, "headroom"), 1980).bound = Bound::memory;
  sampled(add_gbs(run, transpose(8192), 3000, "copy"), 1980).bound = Bound::memory;
  sampled(add_tflops(run, cube(8192), 700), 1500).bound = Bound::compute;
  return run;
}

void slow_down(Result& row, double factor) {
  row.seconds = row.seconds * factor;
  for (Seconds& sample : row.samples) sample = sample * factor;
}

Run slowed(RowIndex row, double factor, Run run = baseline()) {
  slow_down(run.results[row], factor);
  return run;
}

/// As another process would measure it: the whole row drifts, and each sample strays from that.
Run remeasured(Run run, std::mt19937& engine, double drift, double noise) {
  std::normal_distribution<double> normal;
  for (Result& row : run.results) {
    const Seconds centre = row.seconds * (1 + drift * normal(engine));
    row.samples.resize(30);
    for (Seconds& sample : row.samples) sample = centre * (1 + noise * normal(engine));
    row.seconds = median(row.samples);
  }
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

std::string failures(const Run& compared) { return joined(compared.comparison->failures, "\n"); }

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

class Fleet : public testing::Test {
 protected:
  void enlist(int count) {
    std::mt19937 engine(2);
    for (int i = 0; i < count; ++i) {
      runs.push_back(remeasured(baseline(), engine, 0.005, 0.005));
      device(i).host = "node" + std::to_string(i);
      device(i).ordinal = i % 8;
    }
  }
  DeviceRecord& device(int index) { return runs[index].devices[0]; }
  headroom::Run compare(std::optional<Gate> gate = std::nullopt) const {
    std::vector<headroom::Run> members;
    std::ranges::transform(runs, std::back_inserter(members), fleet_member);
    return compare_fleet(std::move(members), gate);
  }
  std::vector<std::string> messages() const {
    std::vector<std::string> texts;
    std::ranges::transform(compare().findings, std::back_inserter(texts), &Finding::message);
    return texts;
  }

  std::vector<headroom::Run> runs;
};

TEST_F(Fleet, SoundDevicesGiveNoOutlier) {
  enlist(1000);
  EXPECT_THAT(messages(), IsEmpty());
}

TEST_F(Fleet, EachOutlierHasItsHostDeviceAndCause) {
  enlist(20);
  device(9).ceilings.math[MathUnit::fp32] = {FlopRate{33e12}, Hertz{990e6}};
  device(9).spec.power_limit = Watts{350};
  device(2).ceilings.bandwidth[DataPath::dram_read] = Bandwidth{2000e9};
  slow_down(runs[2].results[our_transpose], 1.5);
  device(3).ceilings.math[MathUnit::fp32].rate = FlopRate{50e12};
  device(3).driver = "535";
  device(4).spec.processors = 114;
  device(4).ceilings.math[MathUnit::fp32].rate = FlopRate{57e12};
  runs[5].results[vendor_gemm].verified = false;
  for (int i = 0; i < 20; ++i) {
    device(i).ceilings.bandwidth[DataPath::upload_pinned] = Bandwidth{i == 6 ? 12e9 : 50e9};
    if (i != 3) device(i).driver = "580";
  }
  EXPECT_THAT(
      messages(),
      ElementsAre(AllOf(HasSubstr("node5 cuda:5"), HasSubstr("computes wrongly")),
                  AllOf(HasSubstr("node6 cuda:6"), HasSubstr("PCIe")),
                  AllOf(HasSubstr("node9 cuda:1"), HasSubstr("990 MHz"), HasSubstr("350 W")),
                  AllOf(HasSubstr("node2 cuda:2"), HasSubstr("Only its memory")),
                  AllOf(HasSubstr("node3"), HasSubstr("Neither"), HasSubstr("535, not 580")),
                  AllOf(HasSubstr("node4"), HasSubstr("114 SMs against 132"))));
  EXPECT_EQ(failures(compare(Gate{0.5})),
            "4 devices are too slow, wrong or absent: node5 cuda:5 (" + device(5).name +
                ") is the worst");
}

TEST_F(Fleet, ANodeThatDidNotDoTheJobIsAnOutlier) {
  enlist(10);
  runs[1].results.clear();
  runs[2].results.pop_back();
  runs[3].interrupted = true;
  device(4).ceilings.bandwidth.erase(DataPath::l2);
  for (const int i : {5, 6, 7}) {
    device(i).kind = DeviceKind::cpu;
    device(i).name = "Xeon";
  }
  EXPECT_THAT(messages(),
              ElementsAre(AllOf(HasSubstr("node1"), HasSubstr("has no results")),
                          AllOf(HasSubstr("node2"), HasSubstr("8192x8192x8192 is missing")),
                          AllOf(HasSubstr("node3"), HasSubstr("did not finish")),
                          AllOf(HasSubstr("node4"), HasSubstr("l2 ceiling is missing")),
                          AllOf(HasSubstr("node5"), HasSubstr("fell back to its CPU")),
                          HasSubstr("node6"), HasSubstr("node7")));
  EXPECT_THAT(failures(compare(Gate{10})), HasSubstr("7 devices"));
}

TEST_F(Fleet, AFolderMayHoldSeveralBenchmarks) {
  enlist(6);
  for (int i = 0; i < 6; ++i) {
    std::erase_if(runs[i].results,
                  [&](const Result& row) { return (row.problem.op == Op::gemm) == (i < 3); });
  }
  EXPECT_EQ(failures(compare(Gate{0.05})), "");
}

TEST_F(Fleet, ANodesOwnNoiseIsNoExcuse) {
  enlist(5);
  std::mt19937 engine(5);
  Result& row = runs[2].results[our_transpose];
  for (Seconds& sample : row.samples) sample = row.seconds * (engine() % 2 == 0 ? 1 : 30);
  row.seconds = row.seconds * 3;
  EXPECT_THAT(failures(compare(Gate{0.05})), HasSubstr("node2"));
}

TEST_F(Fleet, HalfOfItMayBeSlow) {
  enlist(4);
  for (const int i : {0, 3}) slow_down(runs[i].results[vendor_gemm], 1.3 + 0.1 * i);
  EXPECT_THAT(messages(), ElementsAre(HasSubstr("node3"), HasSubstr("node0")));
}

TEST_F(Fleet, ModelsAreJudgedApart) {
  enlist(5);
  for (const int i : {0, 1}) {
    device(i).name = "A100";
    slow_down(runs[i].results[vendor_gemm], 3);
  }
  const headroom::Run compared = compare(Gate{0.05});
  EXPECT_THAT(compared.findings, IsEmpty());
  EXPECT_THAT(compared.notes, ElementsAre(HasSubstr("A100 is not judged")));
  EXPECT_FALSE(compared.results.front().comparison);
  EXPECT_EQ(compared.results.back().device, 4U);
  EXPECT_THAT(failures(compared), HasSubstr("A100 is not judged"));

  runs.pop_back();
  EXPECT_THROW(compare(Gate{0.05}), InputError);
}

}  // namespace
}  // namespace headroom::test
