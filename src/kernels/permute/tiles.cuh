#pragma once

#include "kernels/permute/row_reader.cuh"
#include "kernels/permute/run_writer.cuh"

namespace headroom::kernels {

/// Moves one tile, as tile_plan.hpp describes. `Word` is an unsigned integer, or a Packet.
///
/// A 32 MiB copy lasts only 20 us, so the loads go first, and all other index arithmetic is done
/// while they are on their way.
template <class Word, bool ragged, int depth>
__global__ void __maxnreg__(tile_registers(sizeof(Word), depth))
    permute_tiles(const __grid_constant__ TilePlan plan) {
  // The last tile may be slow, so it goes first.
  const unsigned block = (blockIdx.x == 0 ? gridDim.x : blockIdx.x) - 1;
  const TileCorner corner = plan.corner(block);
  const std::int64_t input = corner.input;
  RowReader<Word, ragged, depth> reader(plan, corner);
  const bool is_safe =
      sizeof(Word) >= 4 || (input >= plan.least_safe_corner && input <= plan.most_safe_corner);
  if (is_safe) reader.load(plan);

  const unsigned tile = dynamic_shared_address();
  list_runs(plan, corner, tile);
  if (__builtin_expect(is_safe, true)) {
    reader.store(plan, tile);
  } else if constexpr (sizeof(Word) < 4) {
    reader.move_by_words(plan, tile);
  }
  __syncthreads();
  write_packets<Word>(plan, corner, tile);
  if (!plan.whole_packets && !corner.is_inner()) write_ends<Word>(plan, corner, tile);
}

}  // namespace headroom::kernels
