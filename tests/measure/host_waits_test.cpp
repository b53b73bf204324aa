#include <gmock/gmock.h>

#include "measure/fake_device.hpp"
#include "measure/job.hpp"

namespace headroom {
namespace {

class HostWaits : public testing::Test {
 protected:
  Result row_of(Timing timing, const std::function<double()>& on_gpu, double on_host) {
    device.host_time = Seconds{on_host};
    job = {.plan = {.timing = timing}, .candidates = {{"mine", {}, {device.variant("a", on_gpu)}}}};
    return run_job(sampler, job).rows.at(0);
  }
  Result row_of(Timing timing, double on_gpu, double on_host) {
    return row_of(timing, [=] { return on_gpu; }, on_host);
  }

  FakeDevice device;
  Sampler sampler{device, device.wall()};
  Job job;
};

TEST_F(HostWaits, AreFoundInEveryTimingAndTheTwoTimesGivenApart) {
  for (const auto& [timing, on_host] :
       {std::pair{Timing::cold, 3e-3}, {Timing::hot, 50e-6}, {Timing::sustained, 7e-6}}) {
    SCOPED_TRACE(name_of(timing));
    const Result row = row_of(timing, 4.5e-6, on_host);
    EXPECT_TRUE(row.host_bound);
    EXPECT_EQ(row.gpu_seconds, Seconds{4.5e-6});
    EXPECT_EQ(row.host_seconds, Seconds{on_host});
    EXPECT_NEAR(row.seconds.value / on_host, 1, 0.03) << "the head start must hide none of it";
  }
}

TEST_F(HostWaits, AreNotBlamedWhereTheHostStaysAhead) {
  for (const auto& [timing, on_host] :
       {std::pair{Timing::cold, 1e-3}, {Timing::hot, 7e-6}, {Timing::sustained, 4e-6}}) {
    const Result row = row_of(timing, 4.5e-6, on_host);
    EXPECT_FALSE(row.host_bound) << name_of(timing);
    EXPECT_EQ(row.seconds, Seconds{4.5e-6});
    EXPECT_EQ(row.host_seconds, Seconds{on_host});
    EXPECT_FALSE(row.gpu_seconds);
  }
}

TEST_F(HostWaits, AreNotBlamedForAClockThatFallsUnderLoad) {
  // The launch comes before the clock is read, and both after the batch's size is known.
  device.clock = [this] { return Hertz{device.batch_sizes.back() > 1000 ? 1.3e9 : 1.9e9}; };
  const Result row = row_of(Timing::sustained, [this] { return 4e4 / device.clock().value; }, 7e-6);
  EXPECT_EQ(row.clock, Hertz{1.3e9});
  EXPECT_FALSE(row.host_bound);
}

TEST_F(HostWaits, OfALaunchThatWaitsForTheGpuCountUnlessItsKernelDwarfsThem) {
  device.blocks = true;
  for (const Timing timing : {Timing::cold, Timing::hot, Timing::sustained}) {
    const Result row = row_of(timing, 5e-6, 10e-6);
    EXPECT_TRUE(row.host_bound) << name_of(timing);
    EXPECT_FALSE(row.gpu_seconds);
    EXPECT_EQ(row.host_seconds, row.seconds);
    EXPECT_FALSE(row_of(timing, 10e-3, 10e-6).host_bound) << name_of(timing);
  }
}

TEST_F(HostWaits, SpoilAnExperimentAndAreLeftOutOfAYardstick) {
  const Result row = row_of(Timing::cold, 5e-6, 3e-3);
  EXPECT_FALSE(run_experiment(sampler, job, row, ExperimentKind::burst, {}));
  EXPECT_EQ(time_yardstick(sampler, {.read = Bytes{3e6}}, Timing::hot), Seconds{1e-6});
  EXPECT_FALSE(time_yardstick(sampler, {.read = device.free}, Timing::hot));
  device.host_time = {};
  EXPECT_TRUE(run_experiment(sampler, job, row, ExperimentKind::burst, {}));
  EXPECT_FALSE(run_experiment(sampler, job, row, ExperimentKind::zeros, {})) << "its data is fixed";
}

}  // namespace
}  // namespace headroom
