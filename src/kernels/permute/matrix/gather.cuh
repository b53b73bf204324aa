#pragma once

#include "kernels/permute/matrix/arguments.cuh"

namespace headroom::kernels {

/// Each thread moves one element, in the output's order. L1 absorbs the strided reads.
template <class T>
__global__ void transpose_gather(TransposeArguments<T> args) {
  const Tile<T> tile(args);
  const auto [across, down] = args.run_lanes.divide(threadIdx.x);
  const std::int64_t row = tile.row + down;
  const std::int64_t col = tile.col + across;
  if (across >= args.tile_cols || row >= args.rows || col >= args.cols) return;
  tile.output[col * args.output_stride + row] = __ldg(tile.input + row * args.input_stride + col);
}

}  // namespace headroom::kernels
