#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

#include "kernels/gemm/tiles.hpp"
#include "kernels/gpu_traits.hpp"

namespace headroom::kernels {

enum class GemmEngine {
  wgmma,
  mma_sync,
  /// These read A and B where they lie, so they need no copy. Inputs in f32 are multiplied in f64
  /// on the tensor cores or, where those are slow at it, by f32 FMAs.
  direct,
  direct_fma,
};

/// How A or B is stored.
struct InputLayout {
  bool k_major = true;  ///< Its rows run along k.
  /// The largest power of two, up to a line, on which its rows lie apart. Under 16 bytes, or if the
  /// first row is off such a boundary, TMA and cp.async cannot read it.
  int alignment = line_bytes;
  bool is_broadcast = false;  ///< Every product of the batch has the same one.

  constexpr bool is_aligned() const { return alignment >= 16; }

  friend auto operator<=>(const InputLayout&, const InputLayout&) = default;
};

/// What the planner knows of C = op(A) op(B). None of the sizes is zero.
struct GemmShape {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  InputLayout a{};
  InputLayout b{};
  std::int64_t batch = 1;
  GemmMode mode = GemmMode::half;
  bool c_is_whole_vectors = true;  ///< As TMA's stores need.

  constexpr std::int64_t members(InputLayout input) const { return input.is_broadcast ? 1 : batch; }

  friend auto operator<=>(const GemmShape&, const GemmShape&) = default;
};

enum class GemmAxis { none, batch, m, n, k };

/// How a product is divided among blocks.
struct GemmPlan {
  GemmEngine engine = GemmEngine::wgmma;
  /// It computes C' = op(B)' op(A)', and all below is of C'. A tile's rows come in 64s and its
  /// columns in 16s, so this lets the fine steps fall on m.
  bool transposed = false;
  int tile_rows = 0;
  int tile_cols = 0;
  int tile_depth = line_elements;  ///< Elements of k in a step.
  /// Blocks in a cluster work on adjacent tiles and load what they share once.
  int cluster_rows = 1;
  int cluster_cols = 1;
  int blocks = 0;
  int blocks_per_sm = 1;
  /// Over 1, each tile's k is cut into this many parts, which a second kernel adds up.
  int k_splits = 1;
  /// Stream-k: the last tiles are dealt out evenly, step by step, among the first workers. A worker
  /// is a cluster, and here a tile is all of a cluster's tiles together.
  int stream_tiles = 0;
  int stream_workers = 0;
  /// Tiles are visited in bands this many clusters high, so that a wave is about square.
  int band_rows = 1;
  /// Blocks drift apart and stop sharing L2; a new launch lines them up. Zero is one launch.
  int waves_per_launch = 0;
  /// If set, the rest is unused: the product is cut in two there, and each panel is planned anew.
  GemmAxis halved = GemmAxis::none;

  constexpr bool stream_k() const { return stream_tiles > 0; }
  constexpr int cluster_size() const { return cluster_rows * cluster_cols; }
  constexpr bool is_direct() const { return engine >= GemmEngine::direct; }
};

/// A product in units of a cluster's tiles, and of steps.
struct GemmGrid {
  std::int64_t members;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t k_steps;

  constexpr std::int64_t tiles() const { return members * rows * cols; }
};

constexpr GemmGrid grid_of(const GemmShape& shape, const GemmPlan& plan) {
  return {shape.batch,
          ceil_div(plan.transposed ? shape.n : shape.m, plan.tile_rows * plan.cluster_rows),
          ceil_div(plan.transposed ? shape.m : shape.n, plan.tile_cols * plan.cluster_cols),
          ceil_div(shape.k, plan.tile_depth)};
}

/// Clusters, or lone blocks, that run at once.
constexpr int workers_of(const GpuTraits& gpu, const GemmPlan& plan) {
  return plan.cluster_size() == 4 ? gpu.clusters_of_four
                                  : gpu.sm_count * plan.blocks_per_sm / plan.cluster_size();
}

/// The first of the two panels along `axis`. Its size keeps the second aligned as the whole is.
constexpr std::int64_t first_panel(std::int64_t size, GemmAxis axis) {
  return round_up(ceil_div(size, 2), axis == GemmAxis::batch ? 1 : 256);
}

/// The best engine that `gpu` has. Throws UnavailableError if it is older than Ampere.
GemmEngine best_gemm_engine(const GpuTraits& gpu);

/// Every plan worth costing, of `engine` and of the direct kernels. It is empty only if there are
/// too many tiles for one launch.
std::vector<GemmPlan> list_gemm_plans(const GemmShape& shape, const GpuTraits& gpu,
                                      GemmEngine engine);

/// The plan that should take least time, within the cap.
GemmPlan plan_gemm(const GemmShape& shape, const GpuTraits& gpu, GemmEngine engine,
                   std::size_t workspace_cap = std::numeric_limits<std::size_t>::max());

/// What multiplies in `plan`'s place if the data turn out unfit for splitting. It divides k alike.
GemmPlan fallback_plan(const GemmShape& shape, const GpuTraits& gpu, const GemmPlan& plan);

/// `plan` with no clusters, for a context that cannot run them. It needs no more workspace.
GemmPlan without_clusters(const GemmShape& shape, const GpuTraits& gpu, const GemmPlan& plan);

/// Such as "wgmma_128x256_cluster2x1_streamk".
std::string name_of(const GemmPlan& plan);

}  // namespace headroom::kernels
