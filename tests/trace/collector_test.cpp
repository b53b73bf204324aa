#include "trace/collector.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "model/kernel_names.hpp"

namespace headroom::trace {
namespace {

using testing::Contains;
using testing::HasSubstr;

/// What one process sends.
struct Script {
  std::string bytes{};
  std::uint64_t clock = 1000;

  Script& gpu(std::uint32_t ordinal, unsigned char identity) {
    append_message(bytes, MessageKind::gpu, bytes_of(Gpu{ordinal, {identity}, 9, 0, 132}), "H100");
    return *this;
  }
  Script& say(MessageKind kind, std::string_view body = {}) {
    append_message(bytes, kind, body);
    return *this;
  }
  Script& work(std::uint64_t length, Span span = {}, const std::optional<Gemm>& gemm = {}) {
    span.start = clock;
    span.end = clock += length;
    append_message(bytes, MessageKind::span, bytes_of(span), gemm ? bytes_of(*gemm) : "");
    return *this;
  }
};

Script with_kernel() { return Script().gpu(0, 1).say(MessageKind::symbol, "_Z5scalePfi"); }

headroom::Run collect(const std::vector<Script>& scripts, std::size_t piece = 1 << 20) {
  Collector collector;
  for (const Script& script : scripts) {
    const std::size_t process = collector.open();
    for (std::size_t at = 0; at < script.bytes.size(); at += piece) {
      collector.receive(process, std::string_view(script.bytes).substr(at, piece));
    }
    collector.close(process);
  }
  headroom::Run run;
  Trace trace;
  collector.finish(0, 1'000'000'000, run, trace);
  run.trace = std::make_shared<Trace>(trace);
  return run;
}

RC_GTEST_PROP(Collector, SumsTheSameHoweverTheBytesAreCut, ()) {
  const auto run = collect({with_kernel().work(100).work(300).say(MessageKind::goodbye)},
                           *rc::gen::inRange<std::size_t>(1, 200));
  RC_ASSERT(run.notes.empty() && run.results.size() == 1U && run.results[0].impl == "scale");
  RC_ASSERT(run.results[0].traced->calls == 2U);
  RC_ASSERT(std::abs(run.results[0].seconds.value - 200e-9) < 1e-15);
}

TEST(Collector, KnowsAGpuByItsIdentityAndNotItsNumber) {
  const auto run = collect({with_kernel().gpu(1, 2).gpu(2, 3).work(100).work(500, {.ordinal = 1}),
                            Script().gpu(0, 2).say(MessageKind::symbol, "_Z5scalePfi").work(500)});
  ASSERT_EQ(run.devices.size(), 2U);
  ASSERT_EQ(run.results.size(), 2U);
  EXPECT_EQ(run.results[0].traced->calls, 2U);
  EXPECT_THAT(run.devices[run.results[0].device].uuid, testing::StartsWith("GPU-02"));
  EXPECT_EQ(run.trace->timelines.size(), 2U);
  EXPECT_THAT(run.notes, Contains(HasSubstr("2 processes ended abruptly")));
}

TEST(Collector, AGemmsKernelsMakeOneCall) {
  const Gemm gemm{.m = 64, .n = 64, .k = 65536, .input = {"R_16F"}, .output = {"R_16F"}};
  Script script = with_kernel().say(MessageKind::symbol, "reduce");
  for (int i = 0; i < 3; ++i) {
    script.work(5000, {}, gemm).work(3000, {.symbol = 1, .continues_call = true}, gemm);
  }
  const auto run = collect({script});
  ASSERT_EQ(run.results.size(), 1U);
  EXPECT_EQ(run.results[0].kernel, "scale");
  EXPECT_EQ(run.results[0].traced->calls, 3U);
  EXPECT_DOUBLE_EQ(run.results[0].seconds.value, 8e-6);
  EXPECT_TRUE(run.results[0].samples.empty());
}

TEST(Collector, LayersOfOneShapeShareARowThatKnowsWhatRanBetweenTwoUses) {
  const auto decode = [](std::uint64_t layers) {
    Gemm gemm{.m = 1, .n = 8192, .k = 2048, .input = {"R_16F"}, .output = {"R_16F"}};
    Script script = with_kernel();
    for (std::uint64_t call = 0; call < 20 * layers; ++call) {
      gemm.matrices = {{{1, 4096}, {100 + call % layers, 2.0 * 8192 * 2048}, {2, 16384}}};
      script.work(10'000, {}, gemm).work(1000);
    }
    const auto run = collect({script});
    EXPECT_EQ(run.results.size(), 2U);
    EXPECT_FALSE(run.results.at(1).traced->reuse);
    return run.results.at(0).traced->reuse.value();
  };
  EXPECT_EQ(decode(1).between, Bytes{0});
  EXPECT_EQ(decode(72).between, 71 * 32 * mebibyte);
  EXPECT_NEAR(decode(72).other_kernels.value, 72e-6, 1e-12);
}

TEST(Collector, ReportsWhatWasLost) {
  Script script = with_kernel().work(100).say(MessageKind::dropped, bytes_of(std::uint64_t{1200}));
  script.say(MessageKind::span, bytes_of(Span{.start = 5000, .end = 0}));
  const auto run = collect({script.work(100, {.symbol = 7}).work(100)});
  EXPECT_EQ(run.trace->dropped, 1201U);
  EXPECT_EQ(run.results.at(0).traced->calls, 1U);
  EXPECT_THAT(run.notes, Contains(HasSubstr("1,201")));
  EXPECT_THAT(run.notes, Contains(HasSubstr("make no sense")));
}

TEST(Collector, EndlessShapesShareARowAndLoseNoCalls) {
  Script script = with_kernel();
  for (int blocks = 1; blocks <= static_cast<int>(most_rows) + 500; ++blocks) {
    script.work(100, {.shape = {.grid = {blocks, 1, 1}, .block = {32, 1, 1}}});
  }
  const auto run = collect({script});
  ASSERT_EQ(run.results.size(), most_rows + 1);
  EXPECT_EQ(run.results[0].traced->calls, 500U);
  EXPECT_FALSE(run.results[0].launch);
  EXPECT_THAT(run.notes, Contains(HasSubstr("without shapes")));
}

TEST(KernelNames, LoseAReturnTypeThatIsATemplate) {
  EXPECT_EQ(readable_kernel_name("_ZN5gemvx6kernelIfLb0EEENSt9enable_ifIXntT0_EvE4typeEPT_"),
            "gemvx::kernel<float, false>");
}

TEST(KernelNames, ShortOnesKeepWhatTellsThemApart) {
  EXPECT_EQ(short_kernel_name("ns::tile<64, ns::Mode>"), "tile<64, Mode>");
  EXPECT_EQ(short_kernel_name("at::native::vectorized_elementwise_kernel<4, at::native::"
                              "BinaryFunctor<float, float, float, at::native::binary_internal::"
                              "MulFunctor<float> >, std::array<char*, 3ul> >"),
            "vectorized_elementwise_kernel<MulFunctor>");
  EXPECT_EQ(short_kernel_name("at::native::elementwise_kernel<128, 2, at::native::"
                              "gpu_kernel_impl_nocast<at::native::direct_copy_kernel_cuda(at::"
                              "TensorIteratorBase&)::{lambda()#3}> >"),
            "elementwise_kernel<direct_copy_kernel_cuda>");
}

}  // namespace
}  // namespace headroom::trace
