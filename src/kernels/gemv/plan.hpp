#pragma once

#include <cstdint>

#include "kernels/gpu_traits.hpp"

namespace headroom::kernels {

/// A GEMV as the planner sees it. The sizes are those of the stored matrix.
struct GemvShape {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t stride = 0;
  int element_bytes = 0;
  bool transposed = false;
  bool a_starts_aligned = false;  ///< On a packet boundary.
  bool x_starts_aligned = false;
  bool x_is_contiguous = false;
};

enum class GemvKernel {
  row_dots,     ///< Ax: a group of lanes walks along each row.
  slab_dots,    ///< Ax, short rows that straddle packets: staged in shared memory.
  column_sums,  ///< A'x: each lane walks down a packet's worth of columns.
  slab_sums,    ///< A'x, short rows that straddle packets: read as one flat array.
};

/// How `row_dots` and `column_sums` read A.
enum class Access {
  aligned,   ///< In packets; every row is a whole number of them.
  skewed,    ///< In packets that each row meets at an offset of its own.
  elements,  ///< One element at a time.
};

/// How the partial sums of a split reduction meet.
enum class Combine {
  none,
  cluster,     ///< In the shared memory of a cluster's first block. Hopper and later.
  collectors,  ///< In the workspace, where extra blocks wait for them.
};

inline constexpr int largest_cluster = 8;
/// Partial sums that the workspace holds.
inline constexpr int partial_sums_in_workspace = 65536;

struct GemvPlan {
  GemvKernel kernel = GemvKernel::row_dots;
  Access access = Access::aligned;
  int lanes = 1;   ///< Threads along a row; in `slab_dots`, down a column.
  int groups = 1;  ///< Sets of lanes in a block.
  int rows_per_group = 1;
  int depth = 4;  ///< Loads of one row, or down one column, that a thread has in flight.
  int outputs_per_block = 1;
  int splits = 1;  ///< Blocks that share the reduction of one output.
  Combine combine = Combine::none;
};

GemvPlan plan_gemv(const GemvShape& shape, const GpuTraits& gpu);

}  // namespace headroom::kernels
