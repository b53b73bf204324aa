#include "headroom/gemm.hpp"

#include <gmock/gmock.h>

#include <future>
#include <random>
#include <thread>

#include "kernels/cuda/gemm_reference.hpp"
#include "kernels/cuda/gpu_test.hpp"
#include "kernels/cuda/small_context.hpp"
#include "kernels/gemm/cuda/launch.hpp"

namespace headroom::test {
namespace {

using kernels::GemmCall;
using kernels::GemmEngine;
using kernels::GemmInput;
using kernels::GemmPlan;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::array both_paths{GemmPath::best, GemmPath::mma_sync};

/// Elements before a matrix's first 256-byte boundary, and between its rows.
struct Placement {
  int offset = 0;
  int padding = 0;
};

struct Case {
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
  int variant = 0;  ///< Its bits: A is transposed, B is transposed, the type is bf16.
  float alpha = 1;
  float beta = 0;
  Placement a{};
  Placement b{};
  Placement c{};
};
constexpr int variants = 8;

std::ostream& operator<<(std::ostream& out, const Case& c) {
  out << c.m << "x" << c.n << "x" << c.k << " variant " << c.variant << " alpha " << c.alpha
      << " beta " << c.beta << " placed";
  for (const Placement place : {c.a, c.b, c.c}) out << " " << place.offset << "+" << place.padding;
  return out;
}

/// Random operands in poisoned, guarded memory.
class Product {
 public:
  explicit Product(const Case& c) : case_(c) {
    const bool a_transposed = (c.variant & 1) != 0;
    const bool b_transposed = (c.variant & 2) != 0;
    const GemmInput output = allocate(c.m, c.n, c.c, false);
    call_ = {a_transposed ? allocate(c.k, c.m, c.a, false) : allocate(c.m, c.k, c.a, true),
             b_transposed ? allocate(c.n, c.k, c.b, true) : allocate(c.k, c.n, c.b, false),
             {buffers_[0].data(), c.m, c.n, output.stride, c.alpha, c.beta, (c.variant & 4) != 0}};
    fill_operands(call_);
  }

  const GemmCall& call() const { return call_; }
  std::vector<std::uint16_t> output() const { return buffers_[0].download(); }

  std::size_t workspace_bytes(GemmPath path = GemmPath::best) const {
    return with_views([&]<class T>(Operand<T> a, Operand<T> b, MatrixView<T> c) {
      return gemm_workspace_bytes<T>(a, b, c, path);
    });
  }

  void queue(Workspace workspace, cudaStream_t stream, GemmPath path = GemmPath::best) const {
    with_views([&]<class T>(Operand<T> a, Operand<T> b, MatrixView<T> c) {
      gemm(case_.alpha, a, b, case_.beta, c, workspace, stream, path);
    });
  }

  /// Calls `run` with a fresh C and a guarded workspace of just `bytes`, and checks all of them.
  template <class Run>
  void expect_right(std::size_t bytes, Run run) const {
    const GuardedBuffer<std::byte> workspace(static_cast<std::int64_t>(bytes));
    reset_output(call_.c);
    run(Workspace{workspace.data(), bytes});
    EXPECT_EQ(count_wrong_elements(call_), 0) << case_;
    EXPECT_TRUE(workspace.guards_intact() && buffers_[0].guards_intact()) << case_;
  }

  void expect_right_on_both_paths() const {
    for (const GemmPath path : both_paths) {
      SCOPED_TRACE(path == GemmPath::best ? "the best path" : "mma.sync");
      expect_right(workspace_bytes(path), [&](Workspace space) { queue(space, nullptr, path); });
    }
  }

  void expect_right_with(const GemmPlan& plan) const {
    SCOPED_TRACE(name_of(plan));
    expect_right(kernels::workspace_bytes(call_, plan),
                 [&](Workspace space) { launch_gemm(call_, plan, space.data, nullptr); });
  }

 private:
  GemmInput allocate(std::int64_t rows, std::int64_t cols, Placement place, bool k_major) {
    const std::int64_t stride = cols + place.padding;
    buffers_.emplace_back(rows * cols == 0 ? 0 : (rows - 1) * stride + cols, place.offset);
    return {buffers_.back().data(), rows, cols, stride, k_major};
  }

  template <class T, class Matrix>
  static MatrixView<T> view_of(const Matrix& matrix) {
    return {reinterpret_cast<T*>(matrix.data), Rows{matrix.rows}, Cols{matrix.cols},
            Stride{matrix.stride}};
  }

  template <class Body>
  auto with_views(Body body) const
      -> std::invoke_result_t<Body, Operand<__half>, Operand<__half>, MatrixView<__half>> {
    const auto as = [&]<class T>(T) {
      return body(Operand<T>(view_of<const T>(call_.a), !call_.a.k_major),
                  Operand<T>(view_of<const T>(call_.b), call_.b.k_major), view_of<T>(call_.c));
    };
    return call_.c.bf16 ? as(__nv_bfloat16{}) : as(__half{});
  }

  Case case_;
  std::vector<GuardedBuffer<std::uint16_t>> buffers_;
  GemmCall call_{};
};

/// The plans of both engines for this GPU as if it had `sm_count` SMs. With few, small products
/// take several waves.
std::vector<GemmPlan> plans_for(const Case& c, int sm_count) {
  kernels::GpuTraits gpu = kernels::current_gpu_traits();
  gpu.sm_count = std::min(gpu.sm_count, sm_count);
  std::vector<GemmPlan> plans = list_gemm_plans({c.m, c.n, c.k}, gpu, GemmEngine::mma_sync);
  if (best_gemm_engine(gpu) == GemmEngine::wgmma) {
    const std::vector<GemmPlan> more = list_gemm_plans({c.m, c.n, c.k}, gpu, GemmEngine::wgmma);
    plans.insert(plans.end(), more.begin(), more.end());
  }
  return plans;
}

void expect_every_plan_right(const Case& c, int sm_count = std::numeric_limits<int>::max()) {
  const Product product(c);
  for (const GemmPlan& plan : plans_for(c, sm_count)) product.expect_right_with(plan);
}

// On an H100 these take stream-k, split-k, and repacking with an unaligned output.
constexpr std::array cases_with_workspace{Case{1536, 1536, 4096}, Case{128, 256, 32768, 2},
                                          Case{1001, 1003, 517, 5, 0.5F, 2}};

class Gemm : public GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (!IsSkipped() && kernels::current_gpu_traits().capability < 80) {
      GTEST_SKIP() << "needs Ampere or later";
    }
  }
};

TEST_F(Gemm, SmallInEveryLayoutAndType) {
  for (int variant = 0; variant < variants; ++variant) {
    Product({136, 72, 200, variant}).expect_right_on_both_paths();
    Product({67, 131, 77, variant, -0.75F, 0.5F, {1, 2}, {3, 0}, {5, 1}})
        .expect_right_on_both_paths();
  }
}

TEST_F(Gemm, SmallDownToOneElement) {
  int variant = 0;
  for (const std::int64_t m : {1, 9}) {
    for (const std::int64_t n : {1, 8, 17}) {
      for (const std::int64_t k : {1, 7, 64}) {
        Product({m, n, k, variant++ % variants}).expect_right_on_both_paths();
      }
    }
  }
}

TEST_F(Gemm, SmallRaggedInsideAlignedRows) {
  Product({65, 67, 69, 0, 1, 0, {0, 3}, {0, 5}, {0, 5}}).expect_right_on_both_paths();
  Product({65, 67, 69, 7, 1, 1, {0, 7}, {0, 3}, {8, 13}}).expect_right_on_both_paths();
}

TEST_F(Gemm, SmallWithEveryPlanOverSeveralWaves) { expect_every_plan_right({264, 392, 72}, 2); }

TEST_F(Gemm, SmallWithEveryPlanThatDividesK) {
  expect_every_plan_right({33, 65, 520, 3, 2, -1}, 4);
}

TEST_F(Gemm, SmallWithNothingToMultiplyScalesC) {
  Product({20, 30, 0, 0, 1, 0.5F}).expect_right_on_both_paths();
  Product({20, 30, 0, 4}).expect_right_on_both_paths();

  const Product product({20, 30, 40, 0, 0, 3});
  check_cuda(cudaMemset(const_cast<std::uint16_t*>(product.call().a.data), 0xff, 2), "poison A");
  product.expect_right_on_both_paths();
}

TEST_F(Gemm, SmallEmptyOutputIsLeftAlone) {
  Product({0, 8, 8}).expect_right_on_both_paths();
  EXPECT_EQ(Product({8, 0, 7}).workspace_bytes(), 0);
}

TEST_F(Gemm, EveryPlanInEveryLayoutAndType) {
  for (int variant = 0; variant < variants; ++variant) {
    const float beta = variant % 3 == 0 ? 0.25F : 0;
    const Placement c{variant % 2, variant % 2};
    expect_every_plan_right({776, 648, 328, variant, 1.5F, beta, {}, {}, c}, 6);
  }
}

TEST_F(Gemm, EveryPlanOnTheWholeGpu) {
  expect_every_plan_right({3000, 2900, 200});
  expect_every_plan_right({300, 520, 5000, 6, 1, 1});
}

TEST_F(Gemm, ManyLaunchesMakeOneProduct) {
  const Case c{1100, 1300, 136};
  const Product product(c);
  for (GemmPlan plan : plans_for(c, 4)) {
    plan.waves_per_launch = std::min(plan.waves_per_launch, 2);
    product.expect_right_with(plan);
  }
}

TEST_F(Gemm, RandomShapesAndPlacements) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): failures must repeat.
  const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
  for (int trial = 0; trial < 100; ++trial) {
    const int unit = trial % 2 == 0 ? 8 : 1;
    const auto size = [&] { return unit * (1 + below((8 << below(9)) / unit)); };
    const auto place = [&] { return Placement{unit * below(8), unit * below(3)}; };
    Product({size(), size(), size(), below(variants), 1.25F, static_cast<float>(below(2)), place(),
             place(), place()})
        .expect_right_on_both_paths();
  }
}

TEST_F(Gemm, RepeatsItsBitsWithAUsedWorkspace) {
  for (const Case& c : cases_with_workspace) {
    const Product product(c);
    for (const GemmPath path : both_paths) {
      product.expect_right(product.workspace_bytes(path), [&](Workspace space) {
        product.queue(space, nullptr, path);
        const std::vector<std::uint16_t> first = product.output();
        for (int repeat = 0; repeat < 10; ++repeat) {
          reset_output(product.call().c);
          product.queue(space, nullptr, path);
        }
        EXPECT_TRUE(product.output() == first) << c;
      });
    }
  }
}

TEST_F(Gemm, RunsInAGraph) {
  for (const Case& c : cases_with_workspace) {
    const Product product(c);
    product.expect_right(product.workspace_bytes(), [&](Workspace space) {
      run_as_graph([&](cudaStream_t stream) { product.queue(space, stream); });
    });
  }
}

TEST_F(Gemm, AReplayedGraphReadsItsInputsAfresh) {
  const Product product(cases_with_workspace[0]);
  const auto stream = make_stream();
  product.expect_right(product.workspace_bytes(), [&](Workspace space) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    check_cuda(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal), "capture");
    product.queue(space, stream.get());
    check_cuda(cudaStreamEndCapture(stream.get(), &graph), "end a capture");
    check_cuda(cudaGraphInstantiate(&executable, graph), "instantiate a graph");
    const GemmInput& a = product.call().a;
    check_cuda(cudaMemset(const_cast<std::uint16_t*>(a.data), 0, 2 * a.rows * a.cols), "clear A");
    check_cuda(cudaGraphLaunch(executable, stream.get()), "launch a graph");
    fill_operands(product.call());
    check_cuda(cudaGraphLaunch(executable, stream.get()), "replay a graph");
    check_cuda(cudaStreamSynchronize(stream.get()), "finish a graph");
    cudaGraphExecDestroy(executable);
    cudaGraphDestroy(graph);
  });
}

TEST_F(Gemm, AProductSeesTheOneQueuedBeforeIt) {
  for (const Case& c : {Case{512, 512, 512}, Case{64, 4096, 4096}, Case{2304, 2304, 2304}}) {
    const Product first(c);
    const Product second(c);
    GemmCall chained = second.call();
    chained.a.data = first.call().c.data;
    const GemmPlan plan = kernels::current_gemm_plan(chained.shape(), GemmPath::best);
    const GuardedBuffer<std::byte> workspace(static_cast<std::int64_t>(first.workspace_bytes()));
    launch_gemm(first.call(), plan, workspace.data(), nullptr);
    launch_gemm(chained, plan, workspace.data(), nullptr);
    EXPECT_EQ(count_wrong_elements(chained), 0) << c;
  }
}

TEST_F(Gemm, WorksAsAThreadsFirstCall) {
  const Product product(cases_with_workspace[0]);
  for (const GemmPath path : both_paths) {
    product.expect_right(product.workspace_bytes(path), [&](Workspace space) {
      std::async(std::launch::async, [&] { product.queue(space, nullptr, path); }).get();
    });
  }
}

TEST_F(Gemm, RunsInAContextOfFewSms) {
  const SmallContext context;
  if (context.stream() == nullptr) GTEST_SKIP() << "needs green contexts";
  for (const Case& c : cases_with_workspace) {
    const Product product(c);
    product.expect_right(product.workspace_bytes(), [&](Workspace space) {
      check_cuda(cudaDeviceSynchronize(), "finish the fills");
      product.queue(space, context.stream());
      check_cuda(cudaStreamSynchronize(context.stream()), "finish a product");
    });
  }
}

TEST_F(Gemm, ThreadsShareTheGpu) {
  std::vector<Product> products;
  std::vector<GuardedBuffer<std::byte>> workspaces;
  for (const int which : {0, 0, 0, 1}) {
    products.emplace_back(cases_with_workspace.at(which));
    workspaces.emplace_back(static_cast<std::int64_t>(products.back().workspace_bytes()));
  }
  std::vector<std::thread> threads;
  threads.reserve(products.size());
  for (std::size_t i = 0; i < products.size(); ++i) {
    threads.emplace_back([&, i] {
      const auto stream = make_stream();
      const Workspace space{workspaces[i].data(), products[i].workspace_bytes()};
      for (int repeat = 0; repeat < 20; ++repeat) products[i].queue(space, stream.get());
      check_cuda(cudaStreamSynchronize(stream.get()), "finish a stream");
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const Product& product : products) EXPECT_EQ(count_wrong_elements(product.call()), 0);
}

TEST_F(Gemm, PastTwoToTheThirtyOneElements) {
  if (!gpu_has_free(std::size_t{10} << 30)) GTEST_SKIP() << "needs 10 GiB of GPU memory";
  constexpr std::int64_t side = 46400;
  for (const Case& c : {Case{side, side, 8}, Case{side, side + 1, 1}, Case{side, 2, side},
                        Case{1, side + 1, side}}) {
    Product(c).expect_right_on_both_paths();
  }
}

TEST_F(Gemm, WorkspaceIsAtMost64MiBAndAPaddedCopy) {
  const auto needed = [](std::int64_t m, std::int64_t n, std::int64_t k) {
    const auto at = [](std::uintptr_t place) { return reinterpret_cast<__half*>(place << 40); };
    return gemm_workspace_bytes<__half>(MatrixView(at(1), Rows{m}, Cols{k}),
                                        MatrixView(at(2), Rows{k}, Cols{n}),
                                        MatrixView(at(3), Rows{m}, Cols{n}));
  };
  EXPECT_LE(needed(40960, 40960, 40960), 64 << 20);
  EXPECT_LE(needed(256, 256, 1 << 24), 64 << 20);
  EXPECT_LE(needed(4095, 4095, 4095), (64 << 20) + 2 * 4096 * 4096 * 2);
}

TEST_F(Gemm, RefusesAWorkspaceThatIsTooSmall) {
  const Product product({101, 101, 101});
  const std::size_t needed = product.workspace_bytes();
  const GuardedBuffer<std::byte> space(static_cast<std::int64_t>(needed));
  const auto queue = [&] { product.queue({space.data(), needed - 1}, nullptr); };
  EXPECT_THAT(queue, ThrowsMessage<InputError>(HasSubstr("needs " + std::to_string(needed))));
}

TEST(GemmArguments, AreRefusedWithTheirValues) {
  std::vector<__half> memory(64);
  const auto view = [&](int first, std::int64_t rows, std::int64_t cols) {
    return MatrixView(&memory[first], Rows{rows}, Cols{cols});
  };
  const auto refused = [](const char* part) { return ThrowsMessage<InputError>(HasSubstr(part)); };
  EXPECT_THAT([&] { gemm(1, view(0, 2, 3), view(8, 4, 2), 0, view(16, 2, 2), {}); },
              refused("op(A) is 2x3, op(B) is 4x2"));
  EXPECT_THAT([&] { gemm(1, view(0, 2, 2), view(8, 2, 2), 0, view(9, 2, 2), {}); },
              refused("overlaps B"));
  constexpr std::int64_t huge = std::int64_t{1} << 31;
  EXPECT_THAT([&] { gemm(1, view(8, 1, huge), view(8, huge, 1), 0, view(0, 1, 1), {}); },
              refused("2147483648"));
}

}  // namespace
}  // namespace headroom::test
