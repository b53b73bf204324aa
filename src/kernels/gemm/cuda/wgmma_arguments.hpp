#pragma once

#include <cuda.h>

#include <cstdint>

#include "kernels/gemm/cuda/stages.hpp"
#include "kernels/gemm/schedule.hpp"
#include "kernels/gemm/tiles.hpp"

namespace headroom::kernels {

/// How TMA reaches a matrix.
struct TmaMaps {
  CUtensorMap whole;
  /// For a smaller last box: of the matrix if it is a k-major input, and otherwise of each tile.
  CUtensorMap partial;
};

/// A or B as TMA loads it. The blocks that need the same tile of it each load a slice for all.
struct TmaInput {
  int extent;  ///< m or n.
  int sharers;
  bool k_major;
  bool has_partial_map;
  bool is_batched;
};

/// What a block needs in order to start comes first, so that it takes few cache misses.
struct WgmmaArguments {
  TmaInput a;
  TmaInput b;
  Schedule schedule;
  bool c_is_whole_vectors;
  bool split_k;
  bool transposed;  ///< As in GemmPlan. All else but `c` is then of C'.
  bool bf16;
  int stages_per_promotion;
  int batch;
  GemmOutput c;
  Scratch scratch;
  /// One for each consumer warp. A flag that holds `ready` says that the warp's sums are saved.
  std::uint64_t* flags;
  std::uint64_t ready;
  TmaMaps a_maps;
  TmaMaps b_maps;
  TmaMaps c_maps;  ///< Set only if `c_is_whole_vectors`.
};

/// Lines in the box that one block loads: of its tile if the input is k-major, and otherwise of k.
constexpr int slice_lines(const TmaInput& input, int tile_size) {
  const int lines = input.k_major ? tile_size : line_elements;
  return lines >> input.sharers / 2;
}

/// All but the schedule, which changes from launch to launch.
WgmmaArguments wgmma_arguments(const GemmCall& call, const GemmShape& shape, const GemmPlan& plan,
                               const Scratch& scratch);

}  // namespace headroom::kernels
