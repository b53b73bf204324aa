#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <random>

#include "diagnose/runs.hpp"
#include "model/waves.hpp"

namespace headroom::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// Squares from `step` up, at `rate(size)` TFLOP/s.
headroom::Run swept(headroom::Run run, int count, std::int64_t step,
                    const std::function<double(std::int64_t)>& rate) {
  for (std::int64_t size = step; size <= count * step; size += step) {
    add_tflops(run, cube(size), rate(size));
  }
  diagnose(run);
  return run;
}

/// Factors around 1 whose logarithms have a given deviation.
class Noise {
 public:
  Noise(unsigned seed, double deviation) : engine_(seed), factor_(0, deviation) {}
  double operator()() { return factor_(engine_); }

 private:
  std::mt19937 engine_;
  std::lognormal_distribution<> factor_;
};

int sweeps_with_findings(int trials, int count, std::int64_t step, double deviation) {
  const headroom::Run bare = run_on("H100 SXM");
  int found = 0;
  for (int seed = 0; seed < trials; ++seed) {
    Noise noise(seed, deviation);
    found += swept(bare, count, step, [&](auto) { return 450 * noise(); }).findings.empty() ? 0 : 1;
  }
  return found;
}

TEST(Cliffs, FlatNoisySweepsHaveNone) {
  for (const int count : {3, 8, 40, 200}) {
    for (const std::int64_t step : {2048, 2050}) {  // The second is mostly unaligned.
      EXPECT_EQ(sweeps_with_findings(50, count, step, 0.06), 0) << count << " of " << step;
    }
  }
}

TEST(Cliffs, VeryNoisySweepsSeldomHaveAny) {
  for (const double deviation : {0.1, 0.15, 0.25}) {
    EXPECT_LE(sweeps_with_findings(200, 40, 2048, deviation), 4) << deviation;
  }
}

TEST(Cliffs, PlantedOnesAreFoundExactly) {
  const headroom::Run bare = run_on("H100 SXM");
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 engine(seed);
    const std::int64_t first = 3 + static_cast<std::int64_t>(engine() % 36);
    const std::int64_t last =
        std::min<std::int64_t>(40, first + static_cast<std::int64_t>(engine() % 15));
    const double share = 0.2 + 0.01 * static_cast<double>(engine() % 40);
    Noise noise(seed, 0.03);
    const headroom::Run run = swept(bare, 40, 1024, [&](std::int64_t size) {
      return 700 * noise() * (size >= first * 1024 && size <= last * 1024 ? share : 1);
    });
    ASSERT_THAT(ids(run.findings), Contains("cliff").Times(1)) << seed;
    const auto found = sizes(run, run.findings[0]);
    EXPECT_EQ(found.front(), first * 1024) << seed;
    EXPECT_EQ(std::ssize(found), last - first + 1) << seed;
    EXPECT_NEAR(*run.findings[0].max_speedup * share, 1, 0.12) << seed;
  }
}

TEST(Cliffs, AFallOfAFifthCountsOnlyInASmoothSweep) {
  const auto with_noise = [](double deviation) {
    Noise noise(1, deviation);
    return swept(run_on("H100 SXM"), 40, 1024,
                 [&](auto size) { return (size == 20480 ? 560 : 700 * noise()); });
  };
  EXPECT_THAT(ids(with_noise(0.01).findings), ElementsAre("cliff"));
  EXPECT_THAT(with_noise(0.06).findings, IsEmpty());
}

TEST(Cliffs, AClimbAndASlowDeclineAreNone) {
  const auto climb = [](std::int64_t size) {
    return 700 / (1 + std::pow(3000 / static_cast<double>(size), 3));
  };
  const auto decline = [](std::int64_t size) { return 700 * std::pow(0.98, size / 1024); };
  EXPECT_THAT(swept(run_on("H100 SXM"), 40, 512, climb).findings, IsEmpty());
  EXPECT_THAT(swept(run_on("H100 SXM"), 40, 1024, decline).findings, IsEmpty());
}

TEST(Cliffs, OneSlowRowIsNotGivenACause) {
  const headroom::Run run =
      swept(run_on("H100 SXM"), 12, 2048, [](auto size) { return size == 14336 ? 350 : 700; });
  ASSERT_THAT(ids(run.findings), ElementsAre("cliff"));
  EXPECT_THAT(run.findings[0].message, HasSubstr("does not say why"));
  EXPECT_THAT(run.findings[0].next_step, HasSubstr("again"));
}

TEST(Cliffs, APlateauUnderTheNoReuseCapIsLostReuse) {
  // 85.3 operations a byte at 1555 GB/s is 133 TFLOP/s.
  const auto with_plateau = [](double rate) {
    return swept(run_on("A100 SXM4 40GB"), 30, 1024,
                 [&](auto size) { return size >= 16384 && size <= 24576 ? rate : 260; });
  };
  const headroom::Run run = with_plateau(120);
  ASSERT_THAT(ids(run.findings), ElementsAre("cliff", "lost-reuse", "kernel-switch"));
  EXPECT_THAT(run.findings[0].message, HasSubstr("from 16384 to 24576"));
  EXPECT_THAT(run.findings[0].message, HasSubstr("recovers at 25600"));
  EXPECT_THAT(run.findings[0].ruled_out, ElementsAre(HasSubstr("capacity"), HasSubstr("waves")));
  EXPECT_EQ(run.findings[1].basis, Basis::inferred);
  EXPECT_THAT(ids(with_plateau(170).findings), Not(Contains("lost-reuse")));
  EXPECT_THAT(ids(with_plateau(70).findings), Not(Contains("lost-reuse")));
}

TEST(Cliffs, ASweepMayStartAtTheFoot) {
  headroom::Run run = run_on("H100 SXM");
  for (int size = 20480; size < 30000; size += 1024) {
    add_tflops(run, cube(size), size < 24000 ? 400 : 700);
  }
  diagnose(run);
  ASSERT_THAT(ids(run.findings), ElementsAre("cliff", "kernel-switch"));
  EXPECT_THAT(sizes(run, run.findings[0]), ElementsAre(20480, 21504, 22528, 23552));
}

TEST(Cliffs, UnalignedSizesAreFoundWhereTheyAreMostOfTheSweep) {
  headroom::Run run = run_on("H100 SXM");
  for (int size = 4089; size <= 4104; ++size) {
    const bool aligned = size % 8 == 0;
    add_tflops(run, cube(size),
               aligned         ? 720
               : size % 2 == 0 ? 220
                               : 140)
        .kernel = aligned ? "new" : "old";
  }
  diagnose(run);
  ASSERT_THAT(ids(run.findings), ElementsAre("cliff", "unaligned", "kernel-switch"));
  EXPECT_THAT(sizes(run, run.findings[0]),
              testing::AllOf(testing::SizeIs(14), Not(Contains(4096))));
}

TEST(Cliffs, ALowerClockIsTheCauseWhereItAccountsForTheFall) {
  headroom::Run run = live_h100();
  for (int size = 4096; size <= 20480; size += 1024) {
    const double megahertz = size < 12000 ? 1750 : 1000;
    sampled(add_tflops(run, cube(size), 820 * megahertz / 1750), megahertz).kernel =
        std::to_string(size);
  }
  diagnose(run);
  ASSERT_THAT(ids(run.findings), ElementsAre("cliff", "clock-drop"));
  EXPECT_EQ(run.findings[1].basis, Basis::measured);
}

TEST(Cliffs, WavesAreMeasuredFromAKnownTileAndInferredFromAUsualOne) {
  for (const bool is_known : {true, false}) {
    headroom::Run run = live_h100();
    for (int n = 1024; n <= 3072; n += 128) {
      const double share = waves_of({2048, n}, {256, 128}, 132).share();
      Result& row = sampled(add_tflops(run, gemm({2048, n, 8192}), 820 * share));
      if (is_known) row.tiling = Tiling{.rows = 256, .cols = 128};
    }
    diagnose(run);
    ASSERT_THAT(ids(run.findings), ElementsAre("cliff", "wave-quantization"));
    EXPECT_THAT(run.findings[0].message, HasSubstr("from 2176"));
    EXPECT_EQ(run.findings[1].basis, is_known ? Basis::measured : Basis::inferred);
  }
}

TEST(Cliffs, ATileIsFittedToASawtooth) {
  auto run = run_on("A100 SXM4 40GB");
  Noise noise(1, 0.01);
  for (int size = 1024; size <= 4096; size += 128) {
    add_tflops(run, cube(size), 270 * noise() * waves_of({size, size}, {128, 128}, 108).share());
  }
  diagnose(run);
  ASSERT_THAT(ids(run.findings), ElementsAre("cliff", "wave-quantization"));
  EXPECT_THAT(sizes(run, run.findings[0]), testing::IsSupersetOf({1408, 1920}));
  EXPECT_THAT(run.findings[1].message, HasSubstr("128x128"));
  EXPECT_EQ(run.findings[1].basis, Basis::inferred);
}

TEST(Cliffs, AnotherAlgorithmProvesOrClearsTheChoiceOfKernel) {
  headroom::Run run = live_h100();
  for (int size = 4096; size <= 12288; size += 1024) {
    sampled(add_tflops(run, cube(size), size == 8192 ? 450 : 800)).kernel =
        size == 8192 ? "slow" : "fast";
  }
  diagnose(run);
  const auto wanted = wanted_experiments(run);
  ASSERT_FALSE(wanted.empty());
  ASSERT_EQ(wanted[0].kind, ExperimentKind::other_algorithm);
  Result& row = run.results[wanted[0].row];
  ASSERT_EQ(row.kernel, "slow");
  EXPECT_EQ(run.findings.at(1).basis, Basis::inferred);

  row.experiments = {{wanted[0].kind, wanted[0].shape, row.seconds / 1.7, {}, "better"}};
  diagnose(run);
  ASSERT_THAT(ids(run.findings), ElementsAre("cliff", "kernel-switch"));
  EXPECT_EQ(run.findings[1].basis, Basis::measured);
  EXPECT_THAT(run.findings[0].next_step, HasSubstr("(better): 1.70x"));
  EXPECT_THAT(wanted_experiments(run), IsEmpty());

  row.experiments[0].seconds = row.seconds;
  diagnose(run);
  EXPECT_THAT(ids(run.findings), ElementsAre("cliff"));
}

TEST(Cliffs, OutgrowingTheCacheIsNamed) {
  headroom::Run run = run_on("RTX 4090");
  for (int size = 2000; size <= 6000; size += 400) {
    add_gbs(run, transpose(size), 8.0 * size * size < 72 * mebibyte.value ? 2500 : 880);
  }
  diagnose(run);
  EXPECT_THAT(ids(run.findings), ElementsAre("cliff", "cache-resident"));
}

TEST(Cliffs, CustomWorkIsSweptByItsBytes) {
  auto run = run_on("RTX 4090");
  for (Bytes size = 24 * mebibyte; size < gibibyte; size = size * 2) {
    run.results.push_back(
        {.seconds = size / Bandwidth{size < 72 * mebibyte ? 2500e9 : 900e9}, .bytes = size});
  }
  diagnose(run);
  ASSERT_THAT(ids(run.findings), ElementsAre("cliff", "cache-resident"));
  EXPECT_THAT(run.findings[0].message, HasSubstr("from 96 MiB to 768 MiB"));
}

TEST(Cliffs, AlignmentIsNoCauseWhereTheFastSizesAreUnalignedToo) {
  auto run = run_on("H100 SXM");
  for (int m = 4096; m < 16000; m += 1024)
    add_tflops(run, gemm({m, 8191, 8192}), m == 8192 ? 100 : 250);
  diagnose(run);
  EXPECT_THAT(ids(run.findings), ElementsAre("cliff"));
}

TEST(Cliffs, ALongSweepKeepsEveryText) {
  const auto run =
      swept(run_on("H100 SXM"), 21000, 8, [](auto size) { return size == 100000 ? 300 : 600; });
  ASSERT_THAT(ids(run.findings), ElementsAre("cliff"));
  ASSERT_THAT(ids(run.results.back().findings), ElementsAre("below-limit"));
  EXPECT_THAT(run.results.back().findings[0].message, HasSubstr("600.0 TFLOP/s"));
}

TEST(Cliffs, PowerOfTwoStridesAreNamed) {
  headroom::Run run = run_on("GTX 280");
  for (int size = 1792; size <= 4400; size += 64) {
    add_gbs(run, transpose(size), size % 512 == 0 ? 20 : 70);
  }
  diagnose(run);
  ASSERT_THAT(ids(run.findings), ElementsAre("cliff", "lost-reuse"));
  EXPECT_THAT(sizes(run, run.findings[0]), ElementsAre(2048, 2560, 3072, 3584, 4096));
}

TEST(Cliffs, ARowThatWasOnlyDisturbedIsNone) {
  headroom::Run run = live_h100();
  for (int size = 4096; size <= 12288; size += 1024) {
    Result& row = sampled(add_tflops(run, cube(size), size == 8192 ? 400 : 800));
    if (size == 8192) std::fill_n(row.samples.begin(), 3, row.seconds / 2);
  }
  diagnose(run);
  EXPECT_THAT(run.findings, IsEmpty());
}

TEST(Cliffs, NeedNoDeviceNoTypeAndNoOrder) {
  headroom::Run run{.devices = {{}}};
  for (const int size : {7, 2, 9, 4, 1, 6, 3, 8, 5}) {
    Result& row = add_tflops(run, cube(1024 * size), size == 5 || size == 6 ? 4 : 10);
    row.problem.dtype.reset();
  }
  diagnose(run);
  ASSERT_THAT(ids(run.findings), Contains("cliff"));
  EXPECT_THAT(sizes(run, run.findings[0]), ElementsAre(6144, 5120));
}

TEST(Cliffs, SizesThatOutgrowTheMemoryArePaged) {
  auto run = run_on("RTX 3090");
  for (std::int64_t size = 8192; size <= 81920; size += 8192) {
    add_tflops(run, cube(size), size < 70000 ? 65 : 5);
  }
  diagnose(run);
  ASSERT_THAT(ids(run.findings), ElementsAre("cliff", "slow-transfer"));
  EXPECT_THAT(sizes(run, run.findings[1]), ElementsAre(73728, 81920));
}

}  // namespace
}  // namespace headroom::test
