#pragma once

#include <cstdint>

namespace headroom {

/// What is lost by cutting a matrix into whole tiles, and by running the tiles in whole waves.
struct Waves {
  double tiles = 0;       ///< Units of work: output tiles, times their copies.
  double count = 0;       ///< Tiles over processors: 3.1 takes as long as 4.
  double tile_share = 1;  ///< The part of the tiles' area that lies inside the matrix.
  double wave_share = 1;  ///< The part of the time that the average processor has a tile.

  double share() const { return tile_share * wave_share; }
};

struct TileSize {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
};

/// A wave is one tile for each processor, however many fit on one at a time: tiles that share a
/// processor share its arithmetic too, so only the busiest processor's total counts.
/// A batch, or a split of k, makes so many `copies` of each tile.
Waves waves_of(TileSize matrix, TileSize tile, int processors, double copies = 1);

}  // namespace headroom
