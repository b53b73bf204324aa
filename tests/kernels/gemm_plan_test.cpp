#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <map>

#include "headroom/error.hpp"
#include "kernels/gemm/plan.hpp"
#include "kernels/gemm/schedule.hpp"
#include "kernels/gemm/tiles.hpp"
#include "kernels/gemm/workspace.hpp"

namespace headroom::kernels {
namespace {

constexpr GpuTraits h100{.capability = 90,
                         .sm_count = 132,
                         .threads_per_sm = 2048,
                         .shared_bytes_per_block = 227 << 10,
                         .shared_bytes_per_sm = 228 << 10,
                         .l2_bytes = 50 << 20,
                         .has_fast_f64 = true,
                         .clusters_of_four = 30};
constexpr GpuTraits a100{80, 108, 2048, 163 << 10, 164 << 10, 40 << 20};
constexpr GpuTraits rtx_3090{86, 82, 1536, 99 << 10, 100 << 10, 6 << 20};

int pick(int first, int end) { return *rc::gen::resize(100, rc::gen::inRange(first, end)); }

/// As likely to be tiny as to be near 2^`bits`.
std::int64_t any_size(int bits) { return pick(1, 1 + (1 << pick(0, bits + 1))); }

GpuTraits any_hopper() {
  GpuTraits gpu = h100;
  gpu.sm_count = pick(1, 145);
  gpu.clusters_of_four = pick(0, gpu.sm_count / 4 + 1);
  return gpu;
}

GemmEngine any_engine() { return pick(0, 4) == 0 ? GemmEngine::mma_sync : GemmEngine::wgmma; }

/// `shape` in any types, layouts and alignments, and perhaps as a batch.
GemmShape varied(GemmShape shape) {
  for (InputLayout* input : {&shape.a, &shape.b})
    *input = {pick(0, 2) == 0, 2 << pick(1, 7), pick(0, 4) == 0};
  shape.batch = pick(0, 2) == 0 ? 1 : pick(2, 4);
  shape.mode = static_cast<GemmMode>(pick(0, 3));
  shape.c_is_whole_vectors = pick(0, 3) > 0;
  return shape;
}

struct Visit {
  int worker;
  Segment segment;
};

/// What the workers of all the launches do to each tile, by the step that they start at.
using Visits = std::map<std::array<int, 3>, std::multimap<int, Visit>>;

Visits visits_of(const GemmShape& shape, const GemmPlan& plan) {
  Visits visits;
  for (const Schedule& schedule : schedules_of(shape, plan)) {
    for (int worker = 0; worker < schedule.workers; ++worker) {
      RC_ASSERT(!SegmentWalk(schedule, worker).done());
      for (SegmentWalk walk(schedule, worker); !walk.done();) {
        const Segment segment = walk.next();
        visits[{segment.member, segment.row, segment.col}].emplace(segment.first_step,
                                                                   Visit{worker, segment});
      }
    }
  }
  return visits;
}

void assert_whole_tile(const std::multimap<int, Visit>& tile, int k_steps, int k_splits) {
  int step = 0;
  int split = 0;
  std::vector<int> helpers;
  for (const auto& [first_step, visit] : tile) {
    const Segment& segment = visit.segment;
    RC_ASSERT(first_step == step && segment.steps > 0 && segment.split == split);
    step += segment.steps;
    if (!helpers.empty()) RC_ASSERT(visit.worker == helpers.back() + 1);
    RC_ASSERT(segment.helpers == (segment.hands_over ? 0 : std::ssize(helpers)));
    RC_ASSERT(segment.helpers <= 32);  // One lane waits for each.
    if (segment.hands_over) {
      helpers.push_back(visit.worker);
    } else {
      ++split;
    }
  }
  RC_ASSERT(step == k_steps && split == k_splits);
}

TEST(GemmSchedule, DoesEveryStepOfEveryTileOnce) {
  EXPECT_TRUE(rc::check([] {
    const GemmShape shape = varied({any_size(10) + 300 * pick(0, 3), any_size(11), any_size(17)});
    const GemmPlan plan = *rc::gen::elementOf(list_gemm_plans(shape, any_hopper(), any_engine()));
    const std::int64_t rows =
        ceil_div(plan.transposed ? shape.n : shape.m, plan.tile_rows * plan.cluster_rows);
    const std::int64_t cols =
        ceil_div(plan.transposed ? shape.m : shape.n, plan.tile_cols * plan.cluster_cols);
    const Visits visits = visits_of(shape, plan);
    RC_ASSERT(std::ssize(visits) == shape.batch * rows * cols);
    for (const auto& [place, tile] : visits) {
      RC_ASSERT(std::ranges::min(place) >= 0);
      RC_ASSERT(place[0] < shape.batch && place[1] < rows && place[2] < cols);
      assert_whole_tile(tile, static_cast<int>(ceil_div(shape.k, plan.tile_depth)), plan.k_splits);
    }
  }));
}

TEST(GemmPlans, FitTheGpuAndTheWorkspaceLimit) {
  EXPECT_TRUE(rc::check([] {
    const GemmShape shape = varied({any_size(17), any_size(17), any_size(24)});
    const GpuTraits gpu = any_hopper();
    const std::vector<GemmPlan> plans = list_gemm_plans(shape, gpu, any_engine());
    RC_ASSERT(!plans.empty());
    for (const GemmPlan& plan : plans) {
      RC_ASSERT(plan.blocks > 0 && plan.blocks % plan.cluster_size() == 0);
      RC_ASSERT(plan.engine != GemmEngine::wgmma ||
                plan.blocks <= workers_of(gpu, plan) * plan.cluster_size());
      RC_ASSERT(partial_sum_bytes(shape, plan) <= std::size_t{64} << 20);
      RC_ASSERT(partial_sum_bytes(shape, plan) % 256 == 0U);
    }
  }));
}

TEST(GemmPlans, SplitKForASmallOutput) {
  const GemmShape shape{200, 300, 100'000};
  EXPECT_GT(plan_gemm(shape, h100, GemmEngine::wgmma).blocks, 100);
  EXPECT_GT(plan_gemm(shape, a100, GemmEngine::mma_sync).blocks, 100);
}

TEST(GemmPlans, StreamKForALastWaveThatIsNearlyEmpty) {
  EXPECT_TRUE(plan_gemm({3072, 3072, 16384}, {90, 140, 2048, 227 << 10, 228 << 10, 50 << 20},
                        GemmEngine::wgmma)
                  .stream_k());
}

TEST(GemmPlans, LargeTilesAndMulticastForALargeProduct) {
  const GemmPlan plan = plan_gemm({20000, 20000, 20000}, h100, GemmEngine::wgmma);
  EXPECT_GE(plan.tile_rows * plan.tile_cols, 128 * 256);
  EXPECT_GT(plan.cluster_size(), 1);
}

TEST(GemmPlans, ANarrowerTileFillsTheLastWave) {
  const GemmShape shape{1536, 2288, 4096};
  const GemmPlan plan = plan_gemm(shape, h100, GemmEngine::wgmma);
  const GemmGrid grid = grid_of(shape, plan);
  EXPECT_EQ(grid.rows * grid.cols * plan.cluster_size(), h100.sm_count);
  EXPECT_EQ(partial_sum_bytes(shape, plan), 0);
}

TEST(GemmPlans, RowsThatStraddleLinesAreLoadedOncePerCluster) {
  GemmShape shape{2048, 2048, 1024};
  shape.a = shape.b = {.alignment = 16};
  EXPECT_GT(plan_gemm(shape, h100, GemmEngine::wgmma).cluster_size(), 1);
}

TEST(GemmPlans, MeetAnyCapOnTheWorkspace) {
  EXPECT_TRUE(rc::check([] {
    GemmShape shape = varied({any_size(15), any_size(15), any_size(17)});
    const auto cap = static_cast<std::size_t>(any_size(29) - 1);
    GemmPlan plan = plan_gemm(shape, h100, GemmEngine::mma_sync, cap);
    for (; plan.halved != GemmAxis::none;
         plan = plan_gemm(shape, h100, GemmEngine::mma_sync, cap)) {
      RC_ASSERT(plan.halved != GemmAxis::k || shape.mode != GemmMode::half);
      std::int64_t& size = *std::array{&shape.batch, &shape.m, &shape.n, &shape.k}.at(
          static_cast<int>(plan.halved) - 1);
      RC_ASSERT(first_panel(size, plan.halved) < size);
      size = first_panel(size, plan.halved);
    }
    RC_ASSERT(plan.blocks > 0 && workspace_layout(shape, plan).bytes <= cap);
  }));
}

TEST(GemmPlans, PanelsKeepALargeF32ProductOnTheTensorCores) {
  const GemmShape shape{.m = 16384, .n = 16384, .k = 16384, .mode = GemmMode::single};
  EXPECT_EQ(plan_gemm(shape, h100, GemmEngine::wgmma).halved, GemmAxis::none);
  EXPECT_NE(plan_gemm(shape, h100, GemmEngine::wgmma, 512 << 20).halved, GemmAxis::none);
}

TEST(GemmPlans, ReadInPlaceWhatWouldTakeLongerToCopy) {
  const auto is_direct = [](const GemmShape& shape) {
    return plan_gemm(shape, h100, GemmEngine::wgmma).is_direct();
  };
  EXPECT_TRUE(is_direct({.m = 999, .n = 64, .k = 999, .a = {.alignment = 2}, .batch = 100}));
  EXPECT_FALSE(is_direct({.m = 999, .n = 6400, .k = 999, .a = {.alignment = 2}}));
  EXPECT_TRUE(is_direct({.m = 32, .n = 9000, .k = 9000, .mode = GemmMode::single}));
  EXPECT_TRUE(is_direct({.m = 9000, .n = 9000, .k = 63, .mode = GemmMode::single}));
  EXPECT_FALSE(is_direct({.m = 2000, .n = 2000, .k = 2000, .mode = GemmMode::single}));
}

TEST(GemmPlans, NoWorkspaceForATinyProduct) {
  const GemmShape shape{64, 64, 64};
  EXPECT_EQ(partial_sum_bytes(shape, plan_gemm(shape, h100, GemmEngine::wgmma)), 0);
}

TEST(GemmPlans, MmaSyncFitsTheSmallestSharedMemory) {
  EXPECT_LE(MmaSyncTile::shared_bytes, rtx_3090.shared_bytes_per_block);
  EXPECT_EQ(plan_gemm({4096, 4096, 4096}, rtx_3090, GemmEngine::mma_sync).blocks_per_sm, 1);
  EXPECT_EQ(plan_gemm({4096, 4096, 4096}, h100, GemmEngine::mma_sync).blocks_per_sm, 2);
}

TEST(GemmPlans, NameTheirTiling) {
  EXPECT_EQ(name_of({.tile_rows = 128, .tile_cols = 256, .cluster_rows = 2, .stream_tiles = 9}),
            "wgmma_128x256_cluster2x1_streamk");
}

TEST(GemmEngines, OnlyHopperHasWgmmaAndOlderThanAmpereIsRefused) {
  EXPECT_EQ(best_gemm_engine(h100), GemmEngine::wgmma);
  EXPECT_EQ(best_gemm_engine(a100), GemmEngine::mma_sync);
  EXPECT_EQ(best_gemm_engine({.capability = 120}), GemmEngine::mma_sync);
  EXPECT_THAT([] { best_gemm_engine({.capability = 75}); },
              testing::ThrowsMessage<UnavailableError>(testing::HasSubstr("capability 7.5")));
}

}  // namespace
}  // namespace headroom::kernels
