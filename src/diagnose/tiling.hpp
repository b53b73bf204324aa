#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "diagnose/evidence.hpp"

namespace headroom::diagnosis {

/// The large tiles of cuBLAS and CUTLASS, for a GEMM whose kernel is unknown.
inline constexpr std::array usual_tiles{TileSize{256, 128}, TileSize{128, 256}, TileSize{128, 128}};

/// A compute-bound GEMM, on a GPU whose SMs are known.
bool is_tiled_gemm(const Evidence& row);

/// How such a row would fill its GPU with `tile`.
Waves waves_at(const Evidence& row, TileSize tile, int k_splits = 1);

/// The tile in a cuBLAS or CUTLASS kernel's name, in the order of the name's own m and n.
std::optional<TileSize> tile_in_name(std::string_view kernel);

/// How a GEMM's tiles fill the GPU. Absent if the tile is unknown, or if the row ran faster than
/// that tile would allow.
std::optional<TiledWork> tiled_work(const Evidence& row);

/// Where no row of a sweep names its tile, gives them all the one, if any, whose waste accounts for
/// most of the steps in their rates.
void fit_tile(std::span<Evidence> rows, const Sweep& sweep);

/// The basis of a finding about a row's tiles, and a sentence after a space if they are a guess.
Basis tile_basis(const Evidence& row);
const char* tile_caveat(const Evidence& row);

}  // namespace headroom::diagnosis
