#include "diagnose/sweep/inquiry.hpp"
#include "diagnose/tiling.hpp"

namespace headroom::diagnosis {
namespace {

std::optional<Found> tile_quantization(const Evidence& row) {
  if (!row.tiled) return std::nullopt;
  const double loss = 1 - row.tiled->waves.tile_share;
  return if_costly(
      row, {loss, loss}, notable_loss,
      {.basis = tile_basis(row), .words = [&row, loss] {
         const auto& [tile, waves, is_guess] = *row.tiled;
         const Shape& shape = row.result.problem.shape;
         return Words{
             fmt::format(
                 "Tiles of {}x{} overhang the {}x{} output: {} of the arithmetic is thrown away.{}",
                 tile.rows, tile.cols, shape[0], shape[1], percent(loss), tile_caveat(row)),
             cures_text(row, "Choose sizes that are multiples of the tile, or a smaller tile."),
             {{"tiles", waves.tiles}, {"share", waves.tile_share}}};
       }});
}

void blame_tiles(Inquiry& inquiry) {
  blame_tiling(inquiry, FindingId::tile_quantization, &Waves::tile_share, "tiles");
}

}  // namespace

template <>
Rule rule<FindingId::tile_quantization>() {
  return {.kind = Kind::cause,
          .in_row = tile_quantization,
          .step = Step::hardware,
          .in_cliff = blame_tiles};
}

}  // namespace headroom::diagnosis
