#include "model/waves.hpp"

#include <cmath>

namespace headroom {

Waves waves_of(TileSize matrix, TileSize tile, int processors, double copies) {
  const double down = static_cast<double>(matrix.rows) / static_cast<double>(tile.rows);
  const double across = static_cast<double>(matrix.cols) / static_cast<double>(tile.cols);
  const double whole_tiles = std::ceil(down) * std::ceil(across);
  const double count = whole_tiles * copies / processors;
  return {.tiles = whole_tiles * copies,
          .count = count,
          .tile_share = down * across / whole_tiles,
          .wave_share = count / std::ceil(count)};
}

}  // namespace headroom
