#pragma once

#include <cstdint>
#include <optional>

#include "kernels/gpu_traits.hpp"
#include "kernels/permute/strided_copy.hpp"

// Kernels for copies that reduce to one matrix, or a batch of large ones. Their tiles are fixed
// when they are compiled, which makes them a few percent faster than `permute_tiles` where those
// fit.
namespace headroom::kernels {

struct TransposeCall {
  UntypedMatrix input;
  UntypedMatrix output;
  Batch batch;
};

/// `copy` as matrices, if it is some and these kernels are the faster for them.
std::optional<TransposeCall> as_transpose(const StridedCopy& copy, const GpuTraits& gpu);

/// A transpose as the planner sees it. The sizes are the input's.
struct TransposeShape {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t input_stride = 0;
  std::int64_t output_stride = 0;
  std::int64_t batch = 1;
  int element_bytes = 0;
  /// The largest power of two, up to 256 bytes, on which every row of every matrix starts.
  int input_alignment = 1;
  int output_alignment = 1;
};

TransposeShape shape_of(const TransposeCall& call);

enum class TransposeKernel {
  tiles,         ///< Both sides are wide.
  narrow_tiles,  ///< Half as wide, where that leaves fewer lanes idle.
  deinterleave,  ///< Few columns: the input is read as one flat array.
  interleave,    ///< Few rows: the output is written as one flat array.
  gather,        ///< Small matrices, and narrow ones with gaps: one element to a thread.
};

struct TransposePlan {
  TransposeKernel kernel = TransposeKernel::gather;
  bool aligned = false;  ///< Every input row is whole packets.
  int tile_rows = 1;
  int tile_cols = 1;
  /// Elements before its tile, along the strided side, that a block also handles, so that each run
  /// there starts on a sector boundary.
  int halo = 0;
  std::int64_t band = 1;  ///< Consecutive blocks go down this many tiles before they move right.
  int threads = 0;
  int slab_bytes = 0;  ///< Of dynamic shared memory.
};

/// In packets.
struct TileLayout {
  int lanes;  ///< Along an input row.
  int run;    ///< Along an output row.
  int depth;  ///< That each thread moves.
};

/// Runs of 256 bytes on both sides keep DRAM efficient; with bytes, such a tile would be 64 KiB.
/// Each depth is the fastest on the H100, where it trades registers against index arithmetic.
constexpr TileLayout tile_layout(int element_bytes, bool narrow, bool all_aligned) {
  if (narrow) return {8, 16, 4};
  if (element_bytes == 1) return {16, 8, 8};
  if (element_bytes == 2) return {16, 16, 8};
  return {16, 16, !all_aligned ? 4 : element_bytes == 4 ? 2 : 8};
}

/// Packets that each thread of a slab moves. Small elements need their registers for addresses.
constexpr int slab_depth(int element_bytes) { return element_bytes < 4 ? 4 : 8; }

TransposePlan plan_transpose(const TransposeShape& shape, const GpuTraits& gpu);

}  // namespace headroom::kernels
