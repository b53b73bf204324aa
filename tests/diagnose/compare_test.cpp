#include "diagnose/compare/compare.hpp"

#include <gmock/gmock.h>

#include <random>

#include "diagnose/runs.hpp"
#include "headroom/error.hpp"
#include "model/statistics.hpp"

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

std::vector<std::string> verdicts(const Compared& compared) {
  std::vector<std::string> names;
  names.reserve(compared.run.results.size());
  for (const Result& row : compared.run.results) {
    names.emplace_back(row.comparison ? name_of(row.comparison->verdict) : "new");
  }
  return names;
}

TEST(Pair, FivePercentOnAGpuIsARegressionAndFailsThatGate) {
  const Compared compared = compare_pair(baseline(), slowed(our_transpose, 1.05), 0.05);
  EXPECT_THAT(verdicts(compared), ElementsAre("slower", "same", "same"));
  ASSERT_THAT(ids(compared.run.findings), ElementsAre("regression"));
  EXPECT_NEAR(compared.run.findings[0].evidence.at("change"), 0.05, 1e-12);
  EXPECT_EQ(compared.run.findings[0].ruled_out.size(), 2U);
  EXPECT_EQ(compared.failure, "The Headroom f32 transpose at 8192x8192 is 5.0% slower");
  EXPECT_FALSE(compare_pair(baseline(), slowed(our_transpose, 1.05), 0.06).failure);
}

TEST(Pair, AUsersKernelIsNamedAsARow) {
  auto before = baseline();
  before.results[our_transpose].problem = {.op = Op::custom};
  before.results[our_transpose].impl = "blur";
  before.results[our_transpose].launch.emplace();
  EXPECT_EQ(compare_pair(before, slowed(our_transpose, 1.1, before), 0.05).failure,
            "The blur row is 10.0% slower");
}

TEST(Pair, ASpeedUpIsNoFinding) {
  const Compared compared = compare_pair(baseline(), slowed(vendor_gemm, 0.8), 0);
  EXPECT_THAT(verdicts(compared), ElementsAre("same", "same", "faster"));
  EXPECT_THAT(compared.run.findings, IsEmpty());
  EXPECT_FALSE(compared.failure);
}

TEST(Pair, NoiseSeldomRaisesAnAlarmAndSeldomHidesOne) {
  std::mt19937 engine(1);
  int false_alarms = 0;
  int caught = 0;
  for (int trial = 0; trial < 100; ++trial) {
    const auto raises = [&](auto after, double noise) {
      auto before = remeasured(baseline(), engine, 0.004, noise);
      after = remeasured(std::move(after), engine, 0.004, noise);
      return !compare_pair(std::move(before), std::move(after)).run.findings.empty();
    };
    false_alarms += raises(baseline(), 0.002 * trial);
    caught += raises(slowed(our_transpose, 1.05), 0.01);
  }
  EXPECT_LE(false_alarms, 2);
  EXPECT_GE(caught, 99);
}

TEST(Pair, TheClockIsNotTheCode) {
  auto after = slowed(vendor_gemm, 1.25);
  after.results[vendor_gemm].clock = Hertz{1200e6};
  const Compared compared = compare_pair(baseline(), after, 0.05);
  EXPECT_THAT(verdicts(compared), ElementsAre("same", "same", "clock"));
  ASSERT_THAT(ids(compared.run.findings), ElementsAre("clock-drop"));
  EXPECT_THAT(compared.run.findings[0].message, HasSubstr("1200 MHz against 1500 MHz"));
  EXPECT_FALSE(compared.failure);

  const Compared both = compare_pair(baseline(), slowed(vendor_gemm, 1.1, after), 0.05);
  EXPECT_NEAR(both.run.results[vendor_gemm].comparison->own_change.value(), 0.1, 1e-9);
  EXPECT_TRUE(both.failure);
}

TEST(Pair, AClockThatLeavesTheCopyAloneDoesNotExcuseATranspose) {
  auto after = slowed(our_transpose, 1.1);
  for (Result& row : after.results) row.clock = *row.clock / 1.3;
  EXPECT_EQ(verdicts(compare_pair(baseline(), after))[our_transpose], "slower");
  EXPECT_EQ(verdicts(compare_pair(baseline(), slowed(plain_copy, 1.1, after)))[our_transpose],
            "clock");
}

TEST(Pair, ASlowerYardstickExcusesARowOnlyOnACpu) {
  const auto compare_on = [](DeviceKind kind) {
    return compare_pair(baseline(kind),
                        slowed(our_transpose, 1.6, slowed(plain_copy, 1.6, baseline(kind))), 0.05);
  };
  EXPECT_THAT(verdicts(compare_on(DeviceKind::cpu)), ElementsAre("machine", "machine", "same"));
  EXPECT_FALSE(compare_on(DeviceKind::cpu).failure);
  const Compared gpu = compare_on(DeviceKind::cuda);
  EXPECT_THAT(verdicts(gpu), ElementsAre("slower", "machine", "same"));
  EXPECT_THAT(gpu.run.findings.at(0).message, HasSubstr("the machine has changed too"));
}

TEST(Pair, ABusyCpuHidesAllButLargeChanges) {
  auto after = slowed(vendor_gemm, 2, baseline(DeviceKind::cpu));
  EXPECT_TRUE(compare_pair(baseline(DeviceKind::cpu), after, 0.05).failure);
  after.devices[0].busy = true;
  const Compared compared = compare_pair(baseline(DeviceKind::cpu), after, 0.05);
  EXPECT_FALSE(compared.failure);
  EXPECT_THAT(compared.run.notes,
              ElementsAre(HasSubstr("Other work"), HasSubstr("could hide a slowdown of 5.0%")));
  EXPECT_TRUE(compare_pair(baseline(DeviceKind::cpu), slowed(vendor_gemm, 2, after), 0.05).failure);
}

TEST(Pair, RowsWithoutSamplesAreGatedOnSecondsAlone) {
  auto before = baseline(DeviceKind::cpu);
  for (Result& row : before.results) row.samples.clear();
  auto after = slowed(vendor_gemm, 1.01, before);
  EXPECT_FALSE(compare_pair(before, after, 0.05).failure);
  EXPECT_TRUE(compare_pair(before, after, 0.005).failure);

  after = slowed(vendor_gemm, 1.06, before);
  EXPECT_EQ(compare_pair(before, after).run.findings.at(0).basis, Basis::inferred);
  after.results[vendor_gemm].clock = Hertz{1500e6 / 1.06};
  EXPECT_TRUE(compare_pair(before, after, 0.05).failure);
}

TEST(Pair, AWrongResultFailsTheGate) {
  auto after = baseline();
  after.results[our_transpose].verified = false;
  EXPECT_THAT(compare_pair(baseline(), after, 0.05).failure.value(), HasSubstr("wrong result"));
}

TEST(Pair, RowsMatchInAnyOrderAndTheRestAreNamed) {
  auto after = baseline();
  std::ranges::reverse(after.results);
  after.results[0].timing = Timing::hot;
  after.devices[0].name = "H200";
  const Compared compared = compare_pair(baseline(), after);
  EXPECT_THAT(verdicts(compared), ElementsAre("new", "same", "same"));
  EXPECT_THAT(compared.run.notes,
              ElementsAre(HasSubstr("to H200"), HasSubstr("8192x8192x8192 is only in the first")));
}

TEST(Pair, RunsWithNothingInCommonAreRefused) {
  EXPECT_THAT([] { compare_pair({}, {}); },
              testing::ThrowsMessage<InputError>(HasSubstr("the first run has no rows")));
  EXPECT_THROW(compare_pair(live_h100(), live_h100(), 0.05), InputError);
  EXPECT_EQ(compare_pair(live_h100(), live_h100()).run.devices.size(), 2U);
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
  Compared compare(std::optional<double> gate = std::nullopt) const {
    std::vector<headroom::Run> members;
    std::ranges::transform(runs, std::back_inserter(members), fleet_member);
    return compare_fleet(std::move(members), gate);
  }
  std::vector<std::string> messages() const {
    std::vector<std::string> texts;
    std::ranges::transform(compare().run.findings, std::back_inserter(texts), &Finding::message);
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
  EXPECT_EQ(compare(0.5).failure, "4 devices are too slow or wrong");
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
  const Compared compared = compare(0.05);
  EXPECT_THAT(compared.run.findings, IsEmpty());
  EXPECT_THAT(compared.run.notes, ElementsAre(HasSubstr("A100 is not judged")));
  EXPECT_FALSE(compared.run.results.front().comparison);
  EXPECT_EQ(compared.run.results.back().device, 4U);

  runs.pop_back();
  EXPECT_THROW(compare(0.05), InputError);
}

}  // namespace
}  // namespace headroom::test
