#include <gmock/gmock.h>

#include <csignal>
#include <random>

#include "measure/fake_device.hpp"
#include "measure/interrupt.hpp"
#include "measure/job.hpp"
#include "model/statistics.hpp"

namespace headroom {
namespace {

using testing::Each;

TEST(Statistics, SpreadIgnoresAStall) {
  const Statistics s = statistics_of({11, 1000, 9, 10, 10});
  EXPECT_EQ(s.min, 9);
  EXPECT_EQ(s.median, 10);
  EXPECT_EQ(s.mean, 208);
  EXPECT_EQ(s.max, 1000);
  EXPECT_DOUBLE_EQ(s.spread, 0.1);
  EXPECT_EQ(median({1, 2, 4, 100}), 3);
  EXPECT_DOUBLE_EQ(geometric_mean(std::vector<double>{1, 4, 16}), 4);
}

class Sampling : public testing::Test {
 protected:
  std::size_t samples_taken(const std::function<double()>& seconds) {
    const Launch launch = device.variant("a", seconds).launch;
    return sampler.race({&launch, 1}, {}).front().samples.size();
  }

  /// A GEMM that we win, whose rival has a slow and a fast variant, beside a yardstick.
  void offer_race() {
    device.make_race = [this](const Problem& problem) {
      const double scale = problem.fill == Fill::zeros ? 0.8 : 1;
      const auto verify = [this](const Launch&) {
        device.timed += '?';
        return Verification{is_right, 1e-3};
      };
      const Work work{Flops{8}, Bytes{4}, Bytes{2}};
      return Race{{{impl::ours, work, {device.variant("ours", scale * 1e-4)}, verify},
                   {impl::cublas,
                    work,
                    {device.variant("slow", 4e-4), device.variant("fast", 2e-4)},
                    verify,
                    [this] { return std::vector{device.variant("lt", 1.5e-4)}; }},
                   {impl::read, work, {device.variant("read", 9e-5)}}}};
    };
  }

  FakeDevice device;
  Sampler sampler{device, device.wall()};
  Job job{.problem = {.op = Op::gemm, .shape = {7, 7, 7}}, .set = "mine"};
  bool is_right = true;
};

TEST_F(Sampling, TakesManyCheapSamplesAndFewCostlyOnes) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> noisy(5e-6, 9e-6);
  EXPECT_EQ(samples_taken([] { return 50e-6; }), StoppingRule::fewest_on_precision);
  EXPECT_EQ(samples_taken([&] { return noisy(random); }), StoppingRule{}.most);
  EXPECT_EQ(samples_taken([] { return 0.01; }), StoppingRule::fewest_on_budget);
  EXPECT_EQ(samples_taken([] { return 0.2; }), StoppingRule::fewest);
}

TEST_F(Sampling, ABudgetIsSpentEvenOnAPreciseMedian) {
  const Launch launch = device.variant("a", 850e-6).launch;
  SamplingPlan plan;
  plan.set_budget(Seconds{0.4995});
  EXPECT_EQ(sampler.race({&launch, 1}, plan).front().samples.size(), 500U);
  plan.set_budget(Seconds{2.5});
  EXPECT_EQ(plan.blocks, 3);
}

TEST_F(Sampling, ASlowProblemIsLaunchedNoMoreOftenThanItMustBe) {
  int launches = 0;
  const auto slow = [&] { return ++launches, 3.0; };
  const auto verify = [](const Launch& launch) { return launch(), Verification{true}; };
  device.make_race = [&](const Problem&) {
    return Race{{{impl::cublas, {}, {device.variant("slow", slow)}, verify}}};
  };
  for (const Timing timing : {Timing::cold, Timing::hot}) {
    launches = 0;
    job.plan = {.timing = timing};
    run_job(sampler, job);
    EXPECT_EQ(launches, 5) << "one check, three samples and one trace";
  }
}

TEST_F(Sampling, RivalsTakeTurnsAndStopTogether) {
  const std::vector launches{device.variant("a", 1e-5).launch, device.variant("b", 1e-3).launch,
                             device.variant("c", 1e-5).launch};
  const auto series = sampler.race(launches, {});
  ASSERT_EQ(device.timed.size(), 3 * series[1].samples.size());
  for (std::size_t round = 0; round < device.timed.size(); round += 3) {
    EXPECT_THAT(device.timed.substr(round, 3), testing::UnorderedElementsAre('a', 'b', 'c'));
  }
}

TEST_F(Sampling, APeriodicDisturbanceFavoursNoRival) {
  for (const int period : {3, 4, 6}) {
    int count = 0;
    const auto seconds = [&] { return ++count % period == 0 ? 6e-6 : 5e-6; };
    const std::vector launches{device.variant("a", seconds).launch,
                               device.variant("b", seconds).launch};
    for (const Series& series : sampler.race(launches, {.rule = {.precision = 0}})) {
      EXPECT_EQ(median(series.times()), Seconds{5e-6}) << "period " << period;
    }
  }
}

TEST_F(Sampling, HotSamplesBatchShortLaunches) {
  const Launch launch = device.variant("a", 1.0 / 102400).launch;
  sampler.race({&launch, 1}, {.timing = Timing::hot});
  EXPECT_EQ(device.batch_sizes.back(), 102);
}

TEST_F(Sampling, SustainedRivalsAlternateWholeBlocksAndKeepTheClockOverTime) {
  device.clock = [this] { return Hertz{2e9 - 1e8 * device.now.value}; };
  const std::vector launches{device.variant("a", 0.26).launch, device.variant("b", 0.26).launch};
  const auto series = sampler.race(launches, {.timing = Timing::sustained}, 1);
  const std::string settling = "bbbb";
  EXPECT_EQ(device.timed, settling + "bbbbaaaaaaaabbbb");
  ASSERT_EQ(series[0].clocks().size(), 8U);
  EXPECT_GT(series[0].clocks().front(), series[0].clocks().back());
  EXPECT_EQ(series[0].power.power, Watts{700});
}

TEST_F(Sampling, TheClockSettlesAgainOnlyAfterAPause) {
  const Launch launch = device.variant("a", 0.26).launch;
  const auto launches_in_race = [&] {
    device.timed.clear();
    sampler.race({&launch, 1}, {.timing = Timing::sustained, .blocks = 1});
    return device.timed.size();
  };
  EXPECT_EQ(launches_in_race(), 8U);
  EXPECT_EQ(launches_in_race(), 4U);
  device.now += Seconds{3};
  EXPECT_EQ(launches_in_race(), 8U);
}

TEST_F(Sampling, TheTrialForgivesASlowFirstLaunchAndOneStall) {
  int launches = 0;
  const std::vector variants{device.variant("steady", 1.1e-4),
                             device.variant("best", [&] { return ++launches <= 2 ? 1e-3 : 1e-4; }),
                             device.variant("poor", 2e-4)};
  EXPECT_EQ(sampler.pick_fastest(variants, {}).kernel, "best");
  EXPECT_EQ(std::ranges::count(device.timed, 'p'), 3);
}

TEST_F(Sampling, ASignalStopsItBetweenSamples) {
  const InterruptGuard guard;
  const auto interrupting = [] {
    std::raise(SIGTERM);
    return 1e-5;
  };
  EXPECT_THROW(samples_taken(interrupting), Interrupted);
  EXPECT_EQ(device.timed, "a");
}

TEST_F(Sampling, AJobVerifiesTheFastestVariantsBeforeTimingThem) {
  offer_race();
  const auto rows = run_job(sampler, job).rows;
  ASSERT_EQ(rows.size(), 3U);
  EXPECT_LT(device.timed.rfind('?'), device.timed.find('o'));
  EXPECT_THAT(rows[1].samples, Each(Seconds{2e-4}));
  EXPECT_EQ(rows[1].seconds, Seconds{2e-4});
  EXPECT_EQ(rows[1].kernel, "traced fast");
  EXPECT_EQ(rows[1].launch->grid[0], 132);
  EXPECT_EQ(rows[1].power.power, Watts{700});
  EXPECT_EQ(rows[1].clock, Hertz{2e9});
  EXPECT_EQ(rows[1].bytes, Bytes{6});
  EXPECT_EQ(rows[1].set, "mine");
  EXPECT_EQ(rows[1].verified, true);
  EXPECT_EQ(rows[2].verified, std::nullopt);
}

TEST_F(Sampling, AFilterKeepsTheYardstickOnlyBesideAWantedCandidate) {
  offer_race();
  job.impls = {impl::cublas};
  const auto rows = run_job(sampler, job).rows;
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_EQ(rows[1].impl, impl::read);
  job.impls = {impl::openblas};
  EXPECT_TRUE(run_job(sampler, job).rows.empty());
}

TEST_F(Sampling, AnExperimentChangesOneThingAndDistrustsAWrongResult) {
  using enum ExperimentKind;
  offer_race();
  const auto rows = run_job(sampler, job).rows;
  EXPECT_EQ(run_experiment(sampler, job, rows[0], padded, {8, 8, 8})->shape, (Shape{8, 8, 8}));
  EXPECT_DOUBLE_EQ(run_experiment(sampler, job, rows[0], zeros, {})->seconds.value, 0.8e-4);
  EXPECT_EQ(run_experiment(sampler, job, rows[1], other_algorithm, {})->kernel, "traced lt");
  EXPECT_FALSE(run_experiment(sampler, job, rows[0], other_algorithm, {}));

  const Seconds before = device.now;
  EXPECT_EQ(run_experiment(sampler, job, rows[0], burst, {})->seconds, Seconds{1e-4});
  EXPECT_GT(device.now - before, Seconds{0.2}) << "the device must rest before each burst";

  is_right = false;
  EXPECT_FALSE(run_experiment(sampler, job, rows[1], other_algorithm, {}));
}

}  // namespace
}  // namespace headroom
