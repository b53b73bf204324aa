#include "workflows/session.hpp"

#include <gmock/gmock.h>

#include <csignal>
#include <sstream>

#include "diagnose/diagnose.hpp"
#include "headroom/error.hpp"
#include "measure/fake_device.hpp"
#include "measure/interrupt.hpp"
#include "model/work.hpp"
#include "record/run_json.hpp"
#include "temporary_folder.hpp"
#include "workflows/bench.hpp"

namespace headroom {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// Sweeps square GEMMs on a device whose library is five times slower off a multiple of 8.
class Sweep : public testing::Test {
 protected:
  Outcome sweep(const std::vector<std::int64_t>& sizes) {
    auto owned = std::make_unique<FakeDevice>();
    FakeDevice& device = *owned;
    device.warning_list = warnings;
    device.share_of_others = [this] { return share_of_others; };
    device.probe_list = {steady_probe(device, MathUnit::tensor_fp16, tensor_rate * 1e-3, 1e-3),
                         steady_probe(device, DataPath::dram_read, 3e9, 1e-3),
                         steady_probe(device, DataPath::dram_copy, 3e9, 1e-3)};
    device.make_race = [&](const Problem& problem) {
      before_race(problem.shape[0]);
      const Work work = *work_of(problem);
      const double rate = problem.shape[1] % 8 == 0 ? 7.5e14 : 1.5e14;
      return Race{{{impl::cublas, work, {device.variant("gemm", work.flops.value / rate)}}}};
    };
    DeviceRecord record = device.describe();
    record.peaks = {{{MathUnit::tensor_fp16, {FlopRate{9.9e14}, Hertz{2e9}}}}, Bandwidth{3.3e12}};

    probes_run = 0;
    const auto count_probes = [this](std::string_view step, std::size_t, std::size_t) {
      if (step.starts_with("ceiling")) ++probes_run;
      if (step.starts_with("waiting")) while_waiting();
    };
    Session session("bench", {std::move(owned), record},
                    {CeilingsCache(cache_folder), refresh, count_probes, device.wall(),
                     [this](const std::string& text) { warned += text; },
                     [this](const headroom::Run& run) { checkpoints.push_back(run); }});
    BenchRequest request{.op = Op::gemm, .impls = impls};
    for (const std::int64_t size : sizes) request.shapes.emplace_back(3, size);
    std::vector<Job> jobs = plan_bench(request, record, session.free_memory());
    for (Job& job : jobs) job.set = set;
    session.sweep(jobs, Seconds{5});
    afterwards(session);
    return std::move(session).finish();
  }

  static double tensor_ceiling(const Outcome& outcome) {
    return outcome.run.devices.at(0).ceilings.math.at(MathUnit::tensor_fp16).rate.value;
  }

  static auto rethrowing(const Outcome& outcome) {
    return [failure = outcome.failure] {
      if (failure) std::rethrow_exception(failure);
    };
  }

  TemporaryFolder folder;
  std::string cache_folder = folder / "cache";
  std::function<void(std::int64_t)> before_race = [](std::int64_t) {};
  std::vector<std::string> warnings;
  std::vector<std::string> impls;
  std::vector<headroom::Run> checkpoints;
  std::string set;
  std::string warned;
  std::function<void(Session&)> afterwards = [](Session&) {};
  std::function<void()> while_waiting = [] {};
  double share_of_others = 0;
  double tensor_rate = 8e14;
  bool refresh = false;
  int probes_run = 0;
};

TEST_F(Sweep, MeasuresTheCeilingsOnceUntilRefreshed) {
  EXPECT_TRUE(sweep({4096, 8192}).run.results.at(1).fraction_of_limit);
  EXPECT_EQ(probes_run, 3);
  EXPECT_EQ(sweep({4096}).run.devices[0].ceilings.bandwidth.size(), 2U);
  EXPECT_EQ(probes_run, 0);
  refresh = true;
  sweep({4096});
  EXPECT_EQ(probes_run, 3);
}

TEST_F(Sweep, PassesOnTheDevicesWarnings) {
  warnings = {"in use"};
  EXPECT_THAT(sweep({4096}).run.notes, Contains("in use"));
  EXPECT_EQ(warned, "in use");
}

TEST_F(Sweep, NeverCachesDisturbedProbes) {
  share_of_others = 0.5;
  for (int run = 0; run < 2; ++run) {
    const Outcome outcome = sweep({4096});
    EXPECT_EQ(probes_run, 3);
    EXPECT_TRUE(outcome.run.devices[0].busy);
    EXPECT_THAT(outcome.run.notes, Contains(HasSubstr("not cached")));
  }
}

TEST_F(Sweep, JudgesByThePeaksWhereTheProbesWereDisturbed) {
  share_of_others = 0.5;
  tensor_rate = 7e14;
  std::ostringstream saved;
  write_json(saved, sweep({4096}).run);
  headroom::Run run = run_from_json(saved.str());
  diagnose(run);
  EXPECT_DOUBLE_EQ(run.devices[0].ceilings.math.at(MathUnit::tensor_fp16).rate.value, 7e14);
  EXPECT_NEAR(run.results.at(0).fraction_of_limit.value(), 7.5 / 9.9, 0.01);
}

TEST_F(Sweep, SpendsNoTimeOnProbesWhileTheDeviceIsBusyUnlessAsked) {
  warnings = {"in use"};
  share_of_others = 0.5;
  const Outcome outcome = sweep({4096});
  EXPECT_EQ(probes_run, 0);
  EXPECT_NEAR(outcome.run.results.at(0).fraction_of_limit.value(), 7.5 / 9.9, 0.01);
  EXPECT_THAT(outcome.run.notes, Contains(HasSubstr("ceilings were not measured")));
  refresh = true;
  sweep({4096});
  EXPECT_EQ(probes_run, 3);
}

TEST_F(Sweep, MeasuresAgainWhenAResultBeatsTheCachedCeilings) {
  tensor_rate = 8e13;
  sweep({4096});
  EXPECT_EQ(probes_run, 3) << "fresh ceilings are not measured twice";
  tensor_rate = 8e14;
  const Outcome healed = sweep({4096});
  EXPECT_DOUBLE_EQ(tensor_ceiling(healed), 8e14);
  EXPECT_NEAR(healed.run.results.at(0).fraction_of_limit.value(), 7.5 / 8, 0.01);
  EXPECT_THAT(healed.run.notes, Not(Contains(HasSubstr("date from"))));

  const Outcome next = sweep({4096});
  EXPECT_EQ(probes_run, 0);
  EXPECT_DOUBLE_EQ(tensor_ceiling(next), 8e14);
  EXPECT_THAT(next.run.notes, Contains(HasSubstr("date from")));
}

TEST_F(Sweep, KeepsBeatenCeilingsOverWorseOnesButDropsThemFromTheCache) {
  tensor_rate = 4e14;
  sweep({4096});
  tensor_rate = 1e14;
  share_of_others = 0.5;
  EXPECT_DOUBLE_EQ(tensor_ceiling(sweep({4096})), 4e14);
  EXPECT_DOUBLE_EQ(tensor_ceiling(sweep({4096})), 1e14);
}

TEST_F(Sweep, WaitsWhileAnotherProcessProbesButNotForEver) {
  auto others_turn = CeilingsCache(cache_folder).try_turn(FakeDevice().describe());
  EXPECT_THAT(sweep({4096}).run.notes, Contains(HasSubstr("not cached")));

  while_waiting = [&] {
    EXPECT_EQ(probes_run, 0);
    others_turn.reset();
  };
  EXPECT_FALSE(sweep({4096}).run.devices[0].busy);
  EXPECT_FALSE(others_turn);
  EXPECT_EQ(probes_run, 3);
}

TEST_F(Sweep, GoesOnWithoutAWritableCache) {
  cache_folder = "/dev/null/cache";
  const Outcome outcome = sweep({4096});
  EXPECT_FALSE(outcome.failure);
  EXPECT_THAT(outcome.run.notes, Contains(HasSubstr("not cached")));
}

TEST_F(Sweep, KeepsTheRowsAroundASizeThatDoesNotFit) {
  const Outcome outcome = sweep({4096, 1 << 20, 8192, std::int64_t{1} << 40});
  EXPECT_EQ(outcome.run.results.size(), 2U);
  EXPECT_THAT(rethrowing(outcome), ThrowsMessage<InputError>(AllOf(HasSubstr("1048576x1048576"),
                                                                   HasSubstr("1 more skipped"))));
}

TEST_F(Sweep, OfASuiteOnlyNotesAShapeThatDoesNotFit) {
  set = "squares";
  const Outcome outcome = sweep({4096, 1 << 20});
  EXPECT_FALSE(outcome.failure);
  EXPECT_THAT(outcome.run.notes, Contains(HasSubstr("Skipped gemm f16 nn 1048576")));
  EXPECT_TRUE(sweep({1 << 20}).failure);
}

TEST_F(Sweep, RefusesAnImpossibleSizeBeforeMeasuringCeilings) {
  EXPECT_THROW(rethrowing(sweep({1 << 20}))(), InputError);
  EXPECT_EQ(probes_run, 0);
}

TEST_F(Sweep, KeepsFinishedRowsWhenTheDeviceFails) {
  before_race = [](std::int64_t size) {
    if (size == 2048) throw UnavailableError("fell off the bus");
  };
  const Outcome outcome = sweep({1024, 2048, 4096});
  EXPECT_EQ(outcome.run.results.size(), 1U);
  EXPECT_TRUE(outcome.run.interrupted);
  EXPECT_THROW(rethrowing(outcome)(), UnavailableError);
}

TEST_F(Sweep, KeepsFinishedRowsWhenInterrupted) {
  const InterruptGuard guard;
  before_race = [](std::int64_t size) {
    if (size == 4096) std::raise(SIGINT);
  };
  const headroom::Run run = sweep({1024, 2048, 4096, 8192}).run;
  EXPECT_TRUE(run.interrupted);
  ASSERT_EQ(run.results.size(), 2U);
  EXPECT_TRUE(run.results[1].fraction_of_limit);
}

TEST_F(Sweep, SavesALongSweepAsItGoes) {
  sweep({1024, 2048, 4096});
  EXPECT_TRUE(checkpoints.empty());
  EXPECT_FALSE(sweep({1024, 102400, 2048}).run.interrupted);
  ASSERT_EQ(checkpoints.size(), 1U);
  EXPECT_TRUE(checkpoints[0].interrupted);
  EXPECT_TRUE(checkpoints[0].results.at(1).fraction_of_limit);
}

TEST_F(Sweep, SaysSoWhenTheWantedImplementationIsAbsent) {
  impls = {impl::openblas};
  EXPECT_THAT(rethrowing(sweep({4096})), ThrowsMessage<UnavailableError>(HasSubstr("--impl")));
}

TEST_F(Sweep, TestsASuspectedCauseByExperiment) {
  const Result unaligned = sweep({4095}).run.results.at(0);
  const auto padded =
      std::ranges::find(unaligned.experiments, ExperimentKind::padded, &Experiment::kind);
  ASSERT_NE(padded, unaligned.experiments.end());
  EXPECT_NEAR(unaligned.seconds / padded->seconds, 5, 0.1);
  EXPECT_EQ(unaligned.findings.at(0).id, FindingId::unaligned);
  EXPECT_EQ(unaligned.findings.at(0).basis, Basis::measured);
}

TEST_F(Sweep, MakesTheExperimentsOfAnotherRunForItsOwnDeviceOnly) {
  headroom::Run other = sweep({4095}).run;
  other.results.at(0).experiments.clear();
  other.devices.push_back(other.devices[0]);
  other.results.push_back(other.results[0]);
  other.results[1].device = 1;
  afterwards = [&](Session& session) {
    session.run_experiments(other, 1, Seconds{5},
                            [&](std::size_t row) { return Job{other.results[row].problem}; });
  };
  sweep({4096});
  EXPECT_TRUE(other.results[0].experiments.empty());
  EXPECT_EQ(other.results[1].experiments.at(0).kind, ExperimentKind::padded);
}

}  // namespace
}  // namespace headroom
