#include "measure/ceilings.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "headroom/error.hpp"
#include "measure/ceilings_cache.hpp"
#include "measure/fake_device.hpp"
#include "measure/stale_ceilings.hpp"
#include "record/files.hpp"
#include "temporary_folder.hpp"

namespace headroom {
namespace {

MeasuredCeilings measure(FakeDevice& device, const Peaks& peaks = {}) {
  Sampler sampler(device, device.wall());
  return measure_ceilings(sampler, peaks, no_progress);
}

TEST(Ceilings, ComeFromPlainProbesInTheirOwnUnits) {
  FakeDevice device;
  device.probe_list = {
      steady_probe(device, MathUnit::tensor_fp16, 6e11, 1e-3, "sustained", Timing::sustained),
      steady_probe(device, MathUnit::tensor_fp16, 9.7e11, 1e-3, "zeros"),
      steady_probe(device, MathUnit::tensor_fp16, 9e11, 1e-3),
      steady_probe(device, DataPath::dram_read, 3e9, 1e-3),
      steady_probe(device, DataPath::dram_read, 2e9, 1e-3),
      steady_probe(device, Delay::l2_latency, 1000, 140e-6),
      steady_probe(device, ReadCurve{}, 9e9, 1e-3)};
  const auto [ceilings, probes, failures, is_disturbed] = measure(device);
  EXPECT_FALSE(is_disturbed);
  EXPECT_DOUBLE_EQ(ceilings.math.at(MathUnit::tensor_fp16).rate.value, 9e14);
  EXPECT_EQ(ceilings.math.at(MathUnit::tensor_fp16).clock, Hertz{2e9});
  EXPECT_DOUBLE_EQ(ceilings.bandwidth.at(DataPath::dram_read).value, 3e12);
  EXPECT_EQ(ceilings.bandwidth.size(), 1U);
  EXPECT_DOUBLE_EQ(ceilings.delay.at(Delay::l2_latency).value, 140e-9);
  ASSERT_EQ(probes.size(), 7U);
  EXPECT_EQ(probes.back().condition, "sustained") << "it heats the device, so it runs last";
}

TEST(Ceilings, AreNotLoweredByInterferenceInMostSamples) {
  FakeDevice device;
  int launches = 0;
  const auto disturbed = [&] { return ++launches % 4 == 0 ? 1e-3 : 1.5e-3; };
  device.probe_list = {{.target = DataPath::dram_copy, .prepare = [&] {
                          return ProbeKernels{1e9, {device.variant("copy", disturbed)}};
                        }}};
  EXPECT_DOUBLE_EQ(measure(device).ceilings.bandwidth.at(DataPath::dram_copy).value, 1e12);
}

TEST(Ceilings, OfACpuOutlastADisturbanceLongerThanAProbe) {
  FakeDevice device;
  device.kind = DeviceKind::cpu;
  const auto slow_at_first = [&] { return device.now < Seconds{0.2} ? 1e-2 : 1e-3; };
  device.probe_list = {
      {.target = DataPath::l1,
       .prepare = [&] { return ProbeKernels{1e9, {device.variant("read", slow_at_first)}}; }},
      steady_probe(device, MathUnit::fp32, 1e9, 0.1)};
  const auto measured = measure(device);
  EXPECT_DOUBLE_EQ(measured.ceilings.bandwidth.at(DataPath::l1).value, 1e12);
  EXPECT_EQ(measured.probes.size(), 2U);
}

TEST(Ceilings, AreProbedAgainAfterABriefDisturbanceAndMarkedByALongOne) {
  for (const Seconds until : {Seconds{0.01}, Seconds{100}}) {
    FakeDevice device;
    device.share_of_others = [&] { return device.now < until ? 0.5 : 0; };
    const auto seconds = [&] { return device.share_of_others() > 0 ? 1e-2 : 1e-3; };
    device.probe_list = {{.target = DataPath::l1, .prepare = [&] {
                            return ProbeKernels{1e9, {device.variant("read", seconds)}};
                          }}};
    const auto measured = measure(device);
    EXPECT_EQ(measured.is_disturbed, until > Seconds{1});
    EXPECT_DOUBLE_EQ(measured.ceilings.bandwidth.at(DataPath::l1).value,
                     measured.is_disturbed ? 1e11 : 1e12);
  }
}

TEST(Ceilings, OfAGpuWhoseSmsAreSharedAreDisturbed) {
  FakeDevice device;
  device.probe_list = {steady_probe(device, MathUnit::fp32, 3e10, 1e-3)};
  EXPECT_TRUE(measure(device, {{{MathUnit::fp32, {FlopRate{6e13}, Hertz{2e9}}}}}).is_disturbed);
  EXPECT_FALSE(measure(device, {{{MathUnit::fp32, {FlopRate{6e13}, Hertz{4e9}}}}}).is_disturbed)
      << "a low clock is no disturbance";
}

TEST(Ceilings, AreBeatenOnlyByWorkThatTheCachesAndThePeaksLeaveCredible) {
  const DeviceRecord gpu{
      .spec = {.l2 = Bytes{50e6}},
      .peaks = {{{MathUnit::fp32, {FlopRate{60e12}}}}, Bandwidth{3e12}},
      .ceilings = {{{MathUnit::fp32, {FlopRate{10e12}}}},
                   {{DataPath::dram_read, Bandwidth{1e12}}, {DataPath::l2, Bandwidth{5e12}}}}};
  const auto excess = [&](const Result& row) { return excess_over_ceilings({&row, 1}, 0, gpu); };
  const auto reading = [](double bytes, Timing timing) {
    return Result{
        .timing = timing, .seconds = Seconds{20e-6}, .bytes = Bytes{bytes}, .written = Bytes{}};
  };
  EXPECT_DOUBLE_EQ(excess(reading(40e6, Timing::cold)), 2);
  EXPECT_DOUBLE_EQ(excess(reading(40e6, Timing::hot)), 0.4) << "against L2";
  EXPECT_EQ(excess(reading(400e6, Timing::cold)), 0) << "beyond the peak";

  Result sums{.seconds = Seconds{1}, .flops = Flops{50e12}};
  EXPECT_DOUBLE_EQ(excess(sums), 5);
  sums.verified = false;
  EXPECT_EQ(excess(sums), 0);
  EXPECT_EQ(excess({.seconds = Seconds{1}, .flops = Flops{500e12}}), 0);
  EXPECT_EQ(excess({.seconds = Seconds{1e-7}, .flops = Flops{5e6}}), 0) << "perhaps optimised away";
  EXPECT_EQ(excess({.device = 1, .seconds = Seconds{1}, .flops = Flops{50e12}}), 0);
}

TEST(Ceilings, SurviveAProbeThatCannotRun) {
  FakeDevice device;
  device.probe_list = {
      {.target = DataPath::l2, .prepare = []() -> ProbeKernels { throw InputError("no room"); }},
      steady_probe(device, MathUnit::fp32, 1e9, 1e-3)};
  const auto measured = measure(device);
  EXPECT_EQ(measured.ceilings.math.size(), 1U);
  EXPECT_THAT(measured.failures, testing::ElementsAre("The l2 probe could not run: no room"));
}

class Cache : public testing::Test {
 protected:
  TemporaryFolder folder;
  CeilingsCache cache{folder.path()};
  DeviceRecord device{.name = "CPU",
                      .host = "a",
                      .driver = "580",
                      .spec = {.processors = 2},
                      .ceilings = {.math = {{MathUnit::fp32, {FlopRate{2e11}}}},
                                   .bandwidth = {{DataPath::dram_read, Bandwidth{3e10}}}}};
  const headroom::Run run{.version = "1.0", .devices = {device}};
};

TEST_F(Cache, ServesOnlyTheSameDeviceDriverThreadsAndVersion) {
  cache.store(run);
  EXPECT_EQ(cache.load(device, "1.0")->devices[0].ceilings.bandwidth, device.ceilings.bandwidth);
  EXPECT_FALSE(cache.load(device, "1.1"));
  std::vector others(4, device);
  others[0].driver = "590";
  others[1].spec.processors = 4;
  others[2].host = "b";
  others[3].uuid = "GPU-1";
  for (const DeviceRecord& other : others) EXPECT_FALSE(cache.load(other, "1.0"));
}

TEST_F(Cache, GivesOneTurnAtATimeForEachDevice) {
  auto turn = cache.try_turn(device);
  ASSERT_TRUE(turn);
  device.spec.processors = 1;
  EXPECT_FALSE(cache.try_turn(device)) << "fewer threads still share the memory";
  EXPECT_TRUE(cache.try_turn({.uuid = "GPU-1"}));
  turn.reset();
  EXPECT_TRUE(cache.try_turn(device));
}

TEST_F(Cache, IgnoresADamagedFile) {
  cache.store(run);
  const std::string path = folder.files().at(0);
  const std::string whole = read_file(path);
  for (const std::string& damaged : {whole.substr(0, whole.size() / 2), std::string(),
                                     std::string(R"({"schema": 1, "devices": [{}]})")}) {
    write_file(path, [&](std::ostream& out) { out << damaged; });
    EXPECT_FALSE(cache.load(device, "1.0")) << damaged;
  }
}

TEST_F(Cache, IsAlwaysWholeWhileOthersWriteIt) {
  cache.store(run);
  std::atomic<int> misses = 0;
  const auto churn = [&] {
    for (int i = 0; i < 20; ++i) {
      cache.store(run);
      if (!cache.load(device, "1.0")) ++misses;
    }
  };
  {
    const std::jthread first(churn), second(churn), third(churn);
  }
  EXPECT_EQ(misses, 0);
  EXPECT_EQ(folder.files().size(), 1U);
}

}  // namespace
}  // namespace headroom
