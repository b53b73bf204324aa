#include <gmock/gmock.h>

#include <cstddef>
#include <set>

#include "backends/backends.hpp"
#include "backends/cuda/array.hpp"
#include "backends/cuda/device_code/loops.hpp"
#include "backends/cuda/device_code/memory.hpp"
#include "backends/cuda/device_code/timing.hpp"
#include "backends/cuda/nvml.hpp"
#include "backends/cuda/timer.hpp"
#include "backends/cuda/tracer.hpp"
#include "kernels/cuda/gpu_test.hpp"
#include "kernels/gpu_traits.hpp"
#include "model/format.hpp"
#include "model/peaks.hpp"

namespace headroom::cuda {
namespace {

using testing::AllOf;
using testing::AnyOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;
using enum DType;

TEST(CudaBackend, AGpuThatIsNotThereIsNamedOrItsDriverIs) {
  EXPECT_THAT([] { open_cuda(999); }, ThrowsMessage<UnavailableError>(AnyOf(
                                          HasSubstr("cuda:999"), HasSubstr("NVIDIA driver"))));
}

TEST(CudaBackend, ThrottleReasonsLeaveOutIdleness) {
  EXPECT_THAT(throttle_reasons_in(0x1), IsEmpty());
  EXPECT_THAT(throttle_reasons_in(0x45), ElementsAre("power-cap", "hardware-thermal"));
}

TEST(CudaBackend, KernelNamesLoseTheirReturnTypeAndParameters) {
  EXPECT_EQ(readable_kernel_name("nvjet_hsh_256x128_64x4"), "nvjet_hsh_256x128_64x4");
  EXPECT_EQ(readable_kernel_name("f"), "f");
  EXPECT_EQ(readable_kernel_name("_Z5scalePfi"), "scale");
  EXPECT_EQ(readable_kernel_name("_ZN2ns12_GLOBAL__N_14tileILi64EEEvPFviE"), "ns::tile<64>");
  EXPECT_EQ(readable_kernel_name("_Zbroken"), "_Zbroken");
}

using CudaKernels = test::GpuTest;

// These kernels leave nothing behind, so all that can be asked is that they run clean.
TEST_F(CudaKernels, SmallProbesRunAndLeaveTheirInputAlone) {
  const int capability = kernels::current_gpu_traits().capability;
  std::vector loops{fma_loop(f16),           fma_loop(f32),         fma_loop(f64),
                    shared_read_loop(),      l1_read_loop(),        mma_sync_loop(f16, f32),
                    mma_sync_loop(f16, f16), mma_sync_loop(i8, i32)};
  if (capability >= 80)
    loops.insert(loops.end(), {mma_sync_loop(tf32, f32), mma_sync_loop(f64, f64)});
  if (compiled_capability() >= 89) loops.push_back(mma_sync_loop(e4m3, f32));
  if (capability == 90) {
    loops.insert(loops.end(), {wgmma_loop(f16, f32), wgmma_loop(f16, f16), wgmma_loop(tf32, f32),
                               wgmma_loop(e4m3, f32), wgmma_loop(i8, i32)});
  }
  const std::vector<std::uint8_t> bytes(loop_input_bytes, 0x31);
  const test::GuardedBuffer input(bytes);
  for (const LoopKernel& loop : loops) loop.launch(input.data(), 1, 2, nullptr);
  reread(input.data(), loop_input_bytes, 2, nullptr);
  chase_in_shared(input.data(), 100, nullptr);
  launch_empty_kernel(nullptr);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  EXPECT_EQ(input.download(), bytes);
}

TEST_F(CudaKernels, SmallChainVisitsEveryLinkBeforeItRepeats) {
  constexpr int words_apart = 3;
  constexpr Chain chain{.links = 512, .spacing_bytes = words_apart * sizeof(void*), .steps = 600};
  const test::GuardedBuffer<std::uintptr_t> memory(chain.links * words_apart);
  link_chain(memory.data(), chain, nullptr);
  chase_through_l1(memory.data(), chain.steps, nullptr);
  chase_past_l1(memory.data(), chain.steps, nullptr);

  const std::vector<std::uintptr_t> words = memory.download();
  std::set<std::ptrdiff_t> visited;
  for (std::ptrdiff_t word = 0; visited.insert(word).second;) {
    word = reinterpret_cast<std::uintptr_t*>(words.at(word)) - memory.data();
  }
  EXPECT_EQ(visited.size(), chain.links);
  EXPECT_TRUE(memory.guards_intact());
}

class Cuda : public test::GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (IsSkipped()) return;
    device = open_cuda(0);
    record = device->describe();
    complete_from_catalogue(record);
  }

  /// Returns who raced.
  std::vector<std::string> expect_every_variant_right(const Problem& problem,
                                                      RaceOptions options = {}) {
    std::vector<std::string> impls;
    for (const Race::Candidate& candidate : device->prepare(problem, options).candidates) {
      SCOPED_TRACE(testing::Message() << candidate.impl << ' ' << to_text(problem.shape) << ' '
                                      << name_of(*problem.dtype));
      impls.push_back(candidate.impl);
      if (!candidate.verify) continue;
      for (const Variant& variant : candidate.variants) {
        const Verification verdict = candidate.verify(variant.launch);
        EXPECT_TRUE(verdict.passed) << variant.kernel << " errs by " << verdict.error;
      }
      EXPECT_FALSE(candidate.verify([] {}).passed) << "it saw the last launch's output";
    }
    return impls;
  }

  bool is_ampere_or_later() const { return record.spec.capability->major >= 8; }

  std::unique_ptr<Device> device;
  DeviceRecord record;
};

TEST_F(Cuda, SmallTimingsComeWithAPlausibleClock) {
  const Race race = device->prepare({.op = Op::fma, .dtype = f32, .shape = {32, 1, 40'000}}, {});
  const Launch& launch = race.candidates.front().variants.front().launch;
  for (const Sample& sample :
       {device->time(launch, {.is_cold = true}), device->time(launch, {.launches = 2})}) {
    ASSERT_TRUE(sample.clock);
    EXPECT_GT(*sample.clock, Hertz{100e6});
    EXPECT_LT(*sample.clock, 1.5 * *record.spec.clock);
    EXPECT_GT((*sample.clock * sample.seconds).value, 3.9 * 40'000) << "an FMA takes four cycles";
  }
  EXPECT_THAT(share_taken_by_others(nullptr), AllOf(testing::Ge(0), testing::Le(1)));
}

TEST_F(Cuda, SmallFmaRacesAreRightForAnyChainsAndSteps) {
  for (const DType type : {f32, f64}) {
    for (int chains = 1; chains <= 16; ++chains) {
      expect_every_variant_right({.op = Op::fma, .dtype = type, .shape = {133, chains, 263}});
    }
  }
}

TEST_F(Cuda, GemvRacesAreRight) {
  for (const DType type : {f16, bf16, f32, f64}) {
    for (const Layout layout : {Layout::n, Layout::t}) {
      for (const Shape& shape : {Shape{301, 77}, Shape{3, 1'000'003}}) {
        EXPECT_THAT(expect_every_variant_right({Op::gemv, type, {}, layout, shape}),
                    testing::IsSupersetOf({impl::ours, impl::read}));
      }
    }
  }
}

TEST_F(Cuda, TransposeRacesAreRightAndSayWhereCublasHasNoType) {
  for (const DType type : {u8, f16, f32, f64}) {
    const Problem problem{.op = Op::transpose, .dtype = type, .shape = {301, 77}};
    const bool has_geam = size_of(type) >= 4;
    EXPECT_EQ(expect_every_variant_right(problem).size(), has_geam ? 3 : 2);
    EXPECT_EQ(device->prepare(problem, {}).notes.empty(), has_geam);
  }
}

TEST_F(Cuda, PermutationsAndBatchesRaceACopy) {
  for (const DType type : {u8, f64}) {
    for (const Problem& problem :
         {Problem{
              .op = Op::permute, .dtype = type, .shape = {9, 70, 31, 20}, .order = {2, 0, 3, 1}},
          Problem{.op = Op::transpose, .dtype = type, .shape = {17, 19}, .batch = 1000}}) {
      EXPECT_EQ(expect_every_variant_right(problem).size(), 2);
    }
  }
}

TEST_F(Cuda, GemmRacesAreRightInEveryTypeAndLayout) {
  for (const DType type : {f16, bf16, tf32, f32, f64}) {
    if (!is_ampere_or_later() && (type == bf16 || type == tf32)) continue;
    for (const Layout layout : {Layout::nn, Layout::nt, Layout::tn, Layout::tt}) {
      const auto impls = expect_every_variant_right({Op::gemm, type, {}, layout, {136, 72, 200}});
      EXPECT_EQ(impls.size(), is_ampere_or_later() && type != tf32 && type != f64 ? 2 : 1);
    }
  }
  const Shape ragged{131, 67, 5001};
  expect_every_variant_right({Op::gemm, f16, f32, Layout::nn, ragged}, {.force_mma_sync = true});
  expect_every_variant_right({Op::gemm, f16, f32, Layout::nn, ragged, Fill::zeros});
  expect_every_variant_right({Op::gemm, f32, f32, Layout::nt, {1100, 900, 1300}, Fill::wide});
  for (const DType type : {f16, f32}) {
    expect_every_variant_right({Op::gemm, type, f32, Layout::tn, {35, 67, 131}, Fill::random, 50});
  }
  EXPECT_THAT(expect_every_variant_right({Op::gemm, f16, f16, Layout::nn, ragged}),
              ElementsAre(impl::cublas));
}

TEST_F(Cuda, CublasHasOtherAlgorithmsThatAreRightAndTraceable) {
  const Race race = device->prepare({Op::gemm, f16, f32, Layout::nt, {512, 384, 256}}, {});
  const Race::Candidate& cublas = race.candidates.back();
  std::set<std::string> kernels;
  for (const Variant& variant : cublas.other_algorithms()) {
    EXPECT_TRUE(cublas.verify(variant.launch).passed) << variant.kernel;
    if (const auto traced = device->trace(variant.launch)) kernels.insert(traced->name);
  }
  if (kernels.empty()) GTEST_SKIP() << "needs CUPTI";
  EXPECT_GT(kernels.size(), 1);
}

TEST_F(Cuda, TracingFindsTheLongestKernelAndItsGrid) {
  const auto launch_of = [&](Shape shape) {
    return device->prepare({.op = Op::fma, .dtype = f32, .shape = std::move(shape)}, {})
        .candidates.front()
        .variants.front()
        .launch;
  };
  const Launch brief = launch_of({128, 2, 1});
  const Launch slow = launch_of({5 * 128, 3, 100'000});
  const auto traced = device->trace([&] {
    brief();
    slow();
    brief();
  });
  if (!traced) GTEST_SKIP() << "needs CUPTI";
  EXPECT_THAT(traced->name, testing::EndsWith("fma_chains<float, 3>"));
  EXPECT_THAT(traced->launch.grid, ElementsAre(5, 1, 1));
  EXPECT_THAT(traced->launch.block, ElementsAre(128, 1, 1));
  EXPECT_FALSE(device->trace([] {}));
}

TEST_F(Cuda, RefusalsNameTheValueAndTheRemedy) {
  const auto refuses = [&](const Problem& problem, const char* value, const char* remedy) {
    EXPECT_THAT([&] { device->prepare(problem, {}); },
                ThrowsMessage<InputError>(AllOf(HasSubstr(value), HasSubstr(remedy))));
  };
  constexpr std::int64_t vast = std::int64_t{1} << 40;
  refuses({Op::gemv, f32, {}, Layout::n, {vast, vast}}, "free", "smaller size");
  refuses({Op::transpose, u8, {}, {}, {1'000'000, 1'000'000}}, "2.00 TB", "smaller size");
  refuses({Op::gemm, f16, {}, Layout::nn, {vast, vast, vast}}, "free", "smaller size");
  refuses({Op::gemm, u8, {}, Layout::nn, {8, 8, 8}}, "u8", "--dtype");
  refuses({Op::gemm, f32, f16, Layout::nn, {8, 8, 8}}, "f16", "--accumulate f32");
  refuses({Op::fma, f32, {}, {}, {32, 17, 1}}, "17", "at most 16");
  refuses({Op::gemv, f32, {}, Layout::n, {0, 5}}, "0x5", "1 or more");
}

// A probe that miscounts its work, or whose loop the compiler has thinned, lands outside these.
TEST_F(Cuda, ProbesStayUnderThePeaksAndNearThem) {
  std::map<Delay, Seconds> delays;
  for (const Probe& probe : device->probes()) {
    const auto* unit = std::get_if<MathUnit>(&probe.target);
    const auto* path = std::get_if<DataPath>(&probe.target);
    const auto* delay = std::get_if<Delay>(&probe.target);
    const bool is_dram = path != nullptr && name_of(*path).starts_with("dram");
    if (probe.timing == Timing::sustained || (unit == nullptr && delay == nullptr && !is_dram))
      continue;

    const ProbeKernels kernels = probe.prepare();
    const Launch& launch = kernels.variants.front().launch;
    device->time(launch, {});
    const Sample sample = device->time(launch, {.is_cold = probe.timing == Timing::cold});
    const double rate = kernels.amount / sample.seconds.value;
    const auto near_and_under = AllOf(testing::Gt(0.4), testing::Lt(1.03));
    if (delay != nullptr) {
      delays[*delay] = Seconds{1 / rate};
    } else if (is_dram) {
      EXPECT_THAT(rate / record.peaks.dram.value().value, near_and_under) << name_of(*path);
    } else if (record.peaks.math.contains(*unit)) {
      const ClockedRate& peak = record.peaks.math.at(*unit);
      EXPECT_THAT(rate / peak.rate.value * (*peak.clock / *sample.clock), near_and_under)
          << name_of(*unit) << ' ' << probe.condition;
    }
  }
  EXPECT_LT(2 * delays.at(Delay::shared_latency), delays.at(Delay::l2_latency));
  EXPECT_LT(2 * delays.at(Delay::l1_latency), delays.at(Delay::l2_latency));
  EXPECT_LT(1.2 * delays.at(Delay::l2_latency), delays.at(Delay::dram_latency));
}

}  // namespace
}  // namespace headroom::cuda
