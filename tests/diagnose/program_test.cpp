#include <gmock/gmock.h>

#include "diagnose/runs.hpp"
#include "headroom/trace.hpp"
#include "record/files.hpp"
#include "record/run_json.hpp"

namespace headroom::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Seconds us{1e-6};

/// A program on an H100, whose rows run one at a time unless they say otherwise.
class TracedProgram : public testing::Test {
 protected:
  Result& add_row(Result row, Traced traced) {
    traced.total = row.seconds * static_cast<double>(traced.calls);
    if (traced.elapsed == Seconds{}) traced.elapsed = traced.alone = traced.total;
    row.origin = Origin::traced;
    row.traced = std::make_shared<Traced>(traced);
    return run.results.emplace_back(std::move(row));
  }

  Result& add_kernel(const std::string& name, Seconds time, std::int64_t blocks,
                     std::int64_t threads, const Traced& traced = {.calls = 100}) {
    return add_row({.impl = name,
                    .seconds = time,
                    .kernel = name,
                    .launch = LaunchShape{{blocks, 1, 1}, {threads, 1, 1}, 32}},
                   traced);
  }

  Result& add_gemm(const Shape& shape, Seconds time, const GemmDetail& detail,
                   std::optional<Reuse> reuse = {}) {
    const Problem problem{Op::gemm, DType::f16, DType::f32, Layout::nt, shape};
    const Work work = *work_of(problem);
    return add_row(
        {.problem = problem, .seconds = time, .flops = work.flops, .bytes = work.bytes()},
        {.calls = 10, .gemm = detail, .reuse = reuse});
  }

  void add_upload(Bytes size, Seconds time, Traced traced) {
    traced.activity = Activity::upload;
    add_row({.impl = "upload", .seconds = time, .bytes = size}, traced);
  }

  std::vector<std::string> findings() {
    Trace trace{.timelines = std::vector<Timeline>(run.devices.size())};
    trace.dropped = dropped;
    for (const Result& row : run.results) {
      trace.timelines[row.device].busy += row.traced->elapsed;
      trace.timelines[row.device].idle += row.traced->gaps + row.traced->waits;
    }
    run.trace = std::make_shared<Trace>(trace);
    run.devices[0].ceilings.bandwidth[DataPath::upload_pinned] = Bandwidth{50e9};
    diagnose(run);
    return ids(run.findings);
  }

  headroom::Run run = live_h100();
  std::size_t dropped = 0;
};

void expect_unranked(const Finding& finding) {
  EXPECT_EQ(finding.basis, Basis::inferred) << finding.message;
  EXPECT_FALSE(finding.max_speedup) << finding.message;
  EXPECT_FALSE(finding.evidence.contains("saving")) << finding.message;
  EXPECT_THAT(finding.message, HasSubstr("not ranked"));
}

TEST_F(TracedProgram, AHealthyOneHasNoFindings) {
  add_kernel("stream", 500 * us, 100'000, 256, {.calls = 100, .gaps = 150 * us});
  add_gemm({8192, 50304, 768}, 920 * us, {.input = DType::f16});
  add_upload(Bytes{1e9}, Seconds{0.021}, {});
  EXPECT_THAT(findings(), IsEmpty());
  EXPECT_NEAR(*run.results[1].fraction_of_limit, 0.77, 0.01);
  EXPECT_NEAR(*run.results[2].fraction_of_limit, 0.95, 0.01);
  EXPECT_EQ(run.results[0].traced->occupancy, 1);
}

TEST_F(TracedProgram, FindingsComeByTheTimeThatTheyCouldSave) {
  add_kernel("fed late", 100 * us, 100'000, 256, {.calls = 100, .waits = Seconds{0.3}});
  add_kernel("narrow", 2000 * us, 2, 256);
  add_kernel("tiny", 2 * us, 1, 32, {.calls = 20'000, .gaps = Seconds{0.1}});
  add_kernel("tail", 1000 * us, 1057, 256);
  add_upload(Bytes{1e9}, Seconds{0.17}, {.pageable = true});
  EXPECT_THAT(findings(), ElementsAre("gpu-idle", "too-few-threads", "slow-transfer",
                                      "launch-bound", "wave-quantization"));
  EXPECT_NEAR(*run.findings[0].max_speedup, 0.92 / 0.62, 1e-6);
  EXPECT_THAT(run.findings[2].next_step, HasSubstr("pinned"));
}

TEST_F(TracedProgram, WaitsThatTracingMayHaveCausedAreOnlyInferred) {
  add_row({.seconds = 4 * us}, {.calls = 1000, .gaps = 9000 * us});
  ASSERT_THAT(findings(), ElementsAre("launch-bound"));
  EXPECT_EQ(run.findings[0].basis, Basis::measured);

  run.results.clear();
  add_row({.seconds = 4 * us}, {.calls = 1000, .gaps = 9000 * us, .gemm = GemmDetail{}});
  ASSERT_THAT(findings(), ElementsAre("launch-bound"));
  EXPECT_EQ(run.findings[0].basis, Basis::inferred);
  EXPECT_THAT(run.findings[0].message, HasSubstr("Tracing may cause most"));
}

TEST_F(TracedProgram, WaitsThatDroppedRecordsMayHaveFilledAreNotRanked) {
  add_kernel("fed late", 100 * us, 100'000, 256, {.calls = 1000, .waits = Seconds{0.3}});
  dropped = 1;
  ASSERT_THAT(findings(), ElementsAre("gpu-idle"));
  EXPECT_EQ(run.findings[0].basis, Basis::measured);
  dropped = 3000;
  ASSERT_THAT(findings(), ElementsAre("gpu-idle"));
  expect_unranked(run.findings[0]);
  EXPECT_THAT(run.findings[0].message, HasSubstr("dropped"));
}

TEST_F(TracedProgram, AnUnknownCostComesAfterTheSmallestKnownOne) {
  add_kernel("mine", 1000 * us, 100'000, 128,
             {.calls = 100, .waits = Seconds{0.01}, .local_memory = Bytes{512}})
      .launch->registers = 255;
  add_kernel("most of the SMs", 500 * us, 100, 1024);
  add_kernel("tail", 300 * us, 1057, 256);
  ASSERT_THAT(findings(), ElementsAre("gpu-idle", "local-memory", "low-occupancy",
                                      "too-few-threads", "wave-quantization"));
  EXPECT_NEAR(run.findings[0].evidence.at("saving"), 0.01, 1e-9);
  for (const Finding& finding : std::span(run.findings).subspan(1)) expect_unranked(finding);
}

TEST_F(TracedProgram, ALastWaveIsRankedWhereAnSmHoldsOneBlock) {
  add_kernel("tail", 1000 * us, 133, 1024).launch->registers = 64;
  ASSERT_THAT(findings(), ElementsAre("wave-quantization"));
  EXPECT_NEAR(run.findings[0].evidence.at("share"), 1 - 133.0 / 264, 1e-9);
}

TEST_F(TracedProgram, AGemmIsHeldToTheMemoryThatItsMatricesComeFrom) {
  const Shape shape{1, 8192, 2048};
  const GemmDetail detail{.input = DType::f16};
  const Seconds time = 12 * us;
  const double rate = work_of(gemm(shape))->bytes().value / time.value;
  add_gemm(shape, time, detail, Reuse{.between = Bytes{2.4e9}});
  add_gemm(shape, time, detail, Reuse{.between = mebibyte, .other_kernels = 500 * us});
  add_gemm(shape, time, detail, Reuse{.between = mebibyte, .other_kernels = us});
  findings();
  EXPECT_NEAR(*run.results[0].fraction_of_limit, rate / 3190e9, 1e-3);
  EXPECT_NEAR(*run.results[1].fraction_of_limit, rate / 3190e9, 1e-3);
  EXPECT_NEAR(*run.results[2].fraction_of_limit, rate / 7000e9, 1e-3);
  EXPECT_THAT(run.notes, IsEmpty());
}

TEST_F(TracedProgram, AGemmWhoseMemoryIsUnknownGetsNoShare) {
  const GemmDetail detail{.input = DType::f16};
  add_gemm({1, 8192, 2048}, 12 * us, detail);
  add_gemm({1, 8192, 2048}, 6 * us, detail);      // Too fast for DRAM.
  add_gemm({1, 65536, 2048}, 100 * us, detail);   // Too large for the L2.
  add_gemm({2048, 2048, 2048}, 30 * us, detail);  // Bound by arithmetic either way.
  findings();
  findings();
  EXPECT_FALSE(run.results[0].fraction_of_limit);
  EXPECT_FALSE(run.results[0].bound);
  EXPECT_NEAR(*run.results[1].fraction_of_limit, 0.80, 0.01);
  EXPECT_NEAR(*run.results[2].fraction_of_limit, 0.84, 0.01);
  EXPECT_EQ(run.results[3].bound, Bound::compute);
  EXPECT_THAT(run.notes, ElementsAre(HasSubstr("L2")));
}

TEST_F(TracedProgram, WhatOtherStreamsHideCostsNothing) {
  add_kernel("narrow", 2000 * us, 2, 256, {.calls = 100, .elapsed = Seconds{0.1}});
  add_upload(Bytes{1e9}, Seconds{0.2}, {.elapsed = Seconds{0.1}, .pageable = true});
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(TracedProgram, ManySmallTransfersAreOneFault) {
  add_upload(Bytes{64}, 1.5 * us, {.calls = 1000, .gaps = 8000 * us});
  EXPECT_THAT(findings(), ElementsAre("slow-transfer"));
  EXPECT_THAT(run.findings[0].next_step, HasSubstr("Gather"));
}

TEST_F(TracedProgram, LibrariesKeepTheirLowOccupancyAndTheirFewBlocks) {
  add_kernel("pytorch_flash::flash_fwd_kernel", 1000 * us, 100'000, 128).launch->registers = 255;
  add_kernel("ncclDevKernel_AllReduce", 1000 * us, 8, 512);
  EXPECT_THAT(findings(), IsEmpty());
  add_kernel("mine", 1000 * us, 100'000, 128, {.calls = 100, .local_memory = Bytes{512}})
      .launch->registers = 255;
  EXPECT_THAT(findings(), testing::UnorderedElementsAre("low-occupancy", "local-memory"));
  EXPECT_EQ(run.findings[0].basis, Basis::inferred);
}

TEST_F(TracedProgram, OneFaultOnSeveralGpusIsOneFinding) {
  run.devices.push_back(run.devices[0]);
  add_kernel("narrow", 2000 * us, 2, 256);
  add_kernel("narrow", 2000 * us, 2, 256).device = 1;
  ASSERT_THAT(findings(), ElementsAre("too-few-threads"));
  EXPECT_THAT(run.findings[0].results, ElementsAre(0, 1));
  EXPECT_GT(run.findings[0].evidence.at("share"), 0.95);
}

TEST_F(TracedProgram, ATrialConfirmsOrClearsAnUnalignedGemm) {
  Result& row =
      add_gemm({8192, 50257, 768}, 7400 * us, {.input = DType::f16, .stride_alignment = 2});
  ASSERT_THAT(findings(), ElementsAre("unaligned"));
  expect_unranked(run.findings[0]);
  EXPECT_EQ(wanted_experiments(run).at(0).shape, (Shape{8192, 50304, 768}));

  row.experiments = {{.shape = {8192, 50304, 768}, .seconds = 920 * us}};
  ASSERT_THAT(findings(), ElementsAre("unaligned"));
  EXPECT_EQ(run.findings[0].basis, Basis::measured);
  EXPECT_NEAR(run.findings[0].evidence.at("saving"), 10 * (7400e-6 - 920e-6), 1e-9);
  EXPECT_THAT(wanted_experiments(run), IsEmpty());
  row.experiments[0].seconds = 7000 * us;
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(TracedProgram, UnalignedNamesWhatIsReallyAtFault) {
  add_gemm({8192, 50257, 768}, 7400 * us, {.input = DType::f16});  // Its rows are padded already.
  EXPECT_THAT(findings(), IsEmpty());
  add_gemm({4096, 4096, 4096}, 900 * us, {.input = DType::f16, .address_alignment = 2});
  ASSERT_THAT(findings(), ElementsAre("unaligned"));
  EXPECT_THAT(run.findings[0].message, HasSubstr("starts on a 2-byte boundary"));
}

headroom::Run recorded_trace(const std::string& name) {
  auto run = run_from_json(read_file(HEADROOM_SOURCE_DIR "/tests/recorded/" + name));
  diagnose(run);
  return run;
}

TEST(RecordedTrace, PyTorchsLinearIsUnaligned) {
  auto run = recorded_trace("h200_torch_linear.json");
  ASSERT_THAT(ids(run.findings), ElementsAre("unaligned"));
  EXPECT_THAT(run.findings[0].message, HasSubstr("GEMM 8192x50257x768"));
  EXPECT_EQ(run.findings[0].evidence.at("padded_size"), 50304);
  EXPECT_NEAR(run.findings[0].evidence.at("gain"), 8.2, 0.1);
}

TEST(RecordedTrace, TrainingWaitsForItsInputAndItsKernelsAreNotBlamed) {
  EXPECT_THAT(ids(recorded_trace("h200_torch_training.json").findings),
              ElementsAre("gpu-idle", "slow-transfer"));
}

}  // namespace
}  // namespace headroom::test
