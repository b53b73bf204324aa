#include "kernels/gemm/plan.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "headroom/error.hpp"
#include "kernels/gemm/cost.hpp"
#include "kernels/gemm/split.hpp"
#include "kernels/gemm/tiles.hpp"
#include "kernels/gemm/workspace.hpp"

namespace headroom::kernels {
namespace {

constexpr int hopper = 90;
constexpr int ampere = 80;
constexpr int fewest_steps_per_part = 4;
constexpr int most_stream_parts = 4;
constexpr int steps_per_launch = 2048;
constexpr std::int64_t most_tiles = 1 << 30;

/// `plan`, whose tiles are chosen, with each worker taking whole ones.
GemmPlan with_whole_tiles(const GemmShape& shape, const GpuTraits& gpu, GemmPlan plan) {
  const GemmGrid grid = grid_of(shape, plan);
  const int workers = workers_of(gpu, plan);
  const double square_wave_rows = std::sqrt(1.0 * workers * plan.tile_cols * plan.cluster_cols /
                                            (plan.tile_rows * plan.cluster_rows));
  const std::int64_t bands =
      std::max<std::int64_t>(1, std::lround(static_cast<double>(grid.rows) / square_wave_rows));
  plan.band_rows = static_cast<int>(ceil_div(grid.rows, bands));
  if (plan.engine == GemmEngine::wgmma) {
    plan.blocks = at_most(grid.tiles(), workers) * plan.cluster_size();
    plan.waves_per_launch = static_cast<int>(ceil_div(steps_per_launch, grid.k_steps));
  } else {
    plan.blocks = static_cast<int>(grid.tiles());
  }
  return plan;
}

template <class Visit>
void for_each_split_k(const GemmShape& shape, const GpuTraits& gpu, GemmPlan plan, Visit visit) {
  const GemmGrid grid = grid_of(shape, plan);
  const int fewest_steps = plan.is_direct() ? 2 : fewest_steps_per_part;
  // Blocks that share an SM also share its speed, so fewer of them may do as well.
  for (int per_sm = std::min(plan.blocks_per_sm, 4); per_sm > 0; --per_sm) {
    const int workers = workers_of(gpu, plan) / plan.blocks_per_sm * per_sm;
    const int splits = at_most(grid.k_steps / fewest_steps, at_most(workers / grid.tiles(), 256));
    if (splits < 2 || splits == plan.k_splits) continue;
    plan.k_splits = splits;
    plan.blocks = static_cast<int>(grid.tiles()) * splits * plan.cluster_size();
    if (partial_sum_bytes(shape, plan) <= most_partial_sum_bytes) visit(plan);
  }
}

template <class Visit>
void for_each_stream_k(const GemmShape& shape, const GpuTraits& gpu, const GemmPlan& plan,
                       Visit visit) {
  const GemmGrid grid = grid_of(shape, plan);
  const int workers = workers_of(gpu, plan);
  const auto left_over = static_cast<int>(grid.tiles() % workers);
  const bool steps_fit_int = grid.k_steps * 2 * workers <= std::numeric_limits<int>::max();
  if (left_over == 0 || !steps_fit_int) return;
  const auto visit_stream = [&](int stream_tiles, int stream_workers) {
    GemmPlan stream = plan;
    stream.stream_tiles = stream_tiles;
    stream.stream_workers = stream_workers;
    stream.blocks = std::max(plan.blocks, stream_workers * plan.cluster_size());
    if (stream_tiles * grid.k_steps >= std::int64_t{stream_workers} * fewest_steps_per_part)
      visit(stream);
  };
  for (int parts = 2; parts <= most_stream_parts && (parts - 1) * left_over < workers; ++parts) {
    visit_stream(left_over, std::min(parts * left_over, workers));
  }
  if (grid.tiles() > workers) visit_stream(left_over + workers, workers);
}

/// Calls `visit` with each way to deal out the tiles that `tiling` describes.
template <class Visit>
void for_each_division(const GemmShape& shape, const GpuTraits& gpu, const GemmPlan& tiling,
                       Visit visit) {
  if (ceil_div(shape.m, 16) * ceil_div(shape.n, 16) > most_tiles / shape.batch) return;
  const GemmPlan plan = with_whole_tiles(shape, gpu, tiling);
  visit(plan);
  if (!plan.transposed) for_each_split_k(shape, gpu, plan, visit);
  if (plan.engine == GemmEngine::wgmma) for_each_stream_k(shape, gpu, plan, visit);
}

template <class Visit>
void for_each_cluster(const GemmShape& shape, const GpuTraits& gpu, GemmPlan plan, Visit visit) {
  const GemmGrid tiles = grid_of(shape, plan);
  const bool b_is_k_major =
      shape.mode == GemmMode::single || (plan.transposed ? shape.a : shape.b).k_major;
  for (const auto& [rows, cols] : {std::pair{4, 1}, {2, 2}, {1, 4}, {2, 1}, {1, 2}, {1, 1}}) {
    plan.cluster_rows = rows;
    plan.cluster_cols = cols;
    // Each block loads a slice of what it shares, which must be whole groups of eight lines.
    if (b_is_k_major && plan.tile_cols % (8 * rows) != 0) continue;
    if (rows > tiles.rows || cols > tiles.cols || workers_of(gpu, plan) == 0) continue;
    for_each_division(shape, gpu, plan, visit);
  }
}

GemmPlan direct_tiling(const GemmShape& shape, const GpuTraits& gpu, const DirectTile& tile) {
  const bool by_fma = shape.mode == GemmMode::single && !gpu.has_fast_f64;
  return {.engine = by_fma ? GemmEngine::direct_fma : GemmEngine::direct,
          .tile_rows = tile.rows,
          .tile_cols = tile.cols,
          .tile_depth = tile.depth,
          .blocks_per_sm = tile.blocks_per_sm};
}

template <class Visit>
void for_each_plan(const GemmShape& shape, const GpuTraits& gpu, GemmEngine engine, Visit visit) {
  const bool single = shape.mode == GemmMode::single;
  using Tiles = std::span<const DirectTile>;
  for (const DirectTile& tile : single ? Tiles(direct_single_tiles) : Tiles(direct_half_tiles)) {
    for_each_division(shape, gpu, direct_tiling(shape, gpu, tile), visit);
  }
  if (single && (shape.k < least_split_k || shape.k > most_split_k)) return;

  GemmPlan alone{.engine = engine, .tile_depth = single ? split_depth : line_elements};
  if (engine == GemmEngine::mma_sync) {
    constexpr int reserved_bytes = 1024;
    alone.tile_rows = MmaSyncTile::rows;
    alone.tile_cols = MmaSyncTile::cols;
    alone.blocks_per_sm =
        std::clamp(gpu.shared_bytes_per_sm / (MmaSyncTile::shared_bytes + reserved_bytes), 1, 2);
    return for_each_division(shape, gpu, alone, visit);
  }
  const bool can_transpose = shape.mode == GemmMode::half && shape.c_is_whole_vectors;
  for (const WgmmaTile tile : wgmma_tiles) {
    if (tile.mode != shape.mode) continue;
    alone.tile_rows = tile.rows;
    alone.tile_cols = tile.cols;
    for (const bool transposed : {true, false}) {
      alone.transposed = transposed;
      if (!transposed || can_transpose) for_each_cluster(shape, gpu, alone, visit);
    }
  }
}

struct CostedPlan {
  GemmPlan plan{};
  double nanoseconds = std::numeric_limits<double>::infinity();

  void keep_if_faster(const CostedPlan& other) {
    if (other.nanoseconds <= nanoseconds) *this = other;  // The last of equals has the least tile.
  }
};

/// Makes `shape` its first panel. Panels of k add up in C, so 16 bits there would round twice.
GemmAxis halve(GemmShape& shape) {
  const std::int64_t depth = shape.mode == GemmMode::half ? 0 : shape.k;
  const std::int64_t longest = std::max({shape.m, shape.n, depth});
  const auto cut = [](std::int64_t& size, GemmAxis axis) {
    const std::int64_t whole = size;
    size = first_panel(whole, axis);
    return size < whole ? axis : GemmAxis::none;
  };
  if (shape.batch > 1) return cut(shape.batch, GemmAxis::batch);
  if (longest == shape.m) return cut(shape.m, GemmAxis::m);
  return longest == shape.n ? cut(shape.n, GemmAxis::n) : cut(shape.k, GemmAxis::k);
}

CostedPlan cheapest(GemmShape shape, const GpuTraits& gpu, GemmEngine engine, std::size_t cap) {
  CostedPlan best;
  double least_uncapped = best.nanoseconds;
  for_each_plan(shape, gpu, engine, [&](const GemmPlan& plan) {
    const double time = estimated_nanoseconds(shape, gpu, plan);
    least_uncapped = std::min(least_uncapped, time);
    if (time <= best.nanoseconds && workspace_layout(shape, plan).bytes <= cap) best = {plan, time};
  });
  if (std::isfinite(best.nanoseconds) && best.nanoseconds == least_uncapped) return best;
  if (const GemmAxis axis = halve(shape); axis != GemmAxis::none) {
    best.keep_if_faster({{.halved = axis}, 2 * cheapest(shape, gpu, engine, cap).nanoseconds});
  }
  return best;
}

}  // namespace

GemmEngine best_gemm_engine(const GpuTraits& gpu) {
  if (gpu.capability < ampere) {
    throw UnavailableError("headroom::gemm: this GPU has compute capability " +
                           std::to_string(gpu.capability / 10) + "." +
                           std::to_string(gpu.capability % 10) +
                           " and the kernels need 8.0 (Ampere) or later; use cuBLAS on it");
  }
  return gpu.capability == hopper ? GemmEngine::wgmma : GemmEngine::mma_sync;
}

std::vector<GemmPlan> list_gemm_plans(const GemmShape& shape, const GpuTraits& gpu,
                                      GemmEngine engine) {
  std::vector<GemmPlan> plans;
  for_each_plan(shape, gpu, engine, [&](const GemmPlan& plan) { plans.push_back(plan); });
  return plans;
}

GemmPlan plan_gemm(const GemmShape& shape, const GpuTraits& gpu, GemmEngine engine,
                   std::size_t workspace_cap) {
  return cheapest(shape, gpu, engine, workspace_cap).plan;
}

GemmPlan fallback_plan(const GemmShape& shape, const GpuTraits& gpu, const GemmPlan& plan) {
  GemmPlan fallback =
      with_whole_tiles(shape, gpu, direct_tiling(shape, gpu, direct_single_tiles.front()));
  fallback.k_splits = plan.k_splits;
  // It nearly always has nothing to do, and a small grid finds that out soonest.
  fallback.blocks =
      at_most(std::int64_t{fallback.blocks} * plan.k_splits, workers_of(gpu, fallback));
  return fallback;
}

GemmPlan without_clusters(const GemmShape& shape, const GpuTraits& gpu, const GemmPlan& plan) {
  GemmPlan alone = plan;
  alone.cluster_rows = alone.cluster_cols = 1;
  alone.stream_tiles = alone.stream_workers = 0;
  return with_whole_tiles(shape, gpu, alone);
}

std::string name_of(const GemmPlan& plan) {
  const auto size = [](int rows, int cols) {
    return std::to_string(rows) + "x" + std::to_string(cols);
  };
  constexpr std::array engines{"wgmma_", "mma_sync_", "direct_", "direct_fma_"};
  std::string name = engines.at(static_cast<std::size_t>(plan.engine));
  name += size(plan.tile_rows, plan.tile_cols);
  if (plan.transposed) name += "t";
  if (plan.cluster_size() > 1) name += "_cluster" + size(plan.cluster_rows, plan.cluster_cols);
  if (plan.k_splits > 1) name += "_splitk" + std::to_string(plan.k_splits);
  if (plan.stream_k()) name += "_streamk";
  return name;
}

}  // namespace headroom::kernels
