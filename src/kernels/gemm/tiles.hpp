#pragma once

#include <array>
#include <cstdint>

#include "kernels/integer_math.hpp"

// The sizes that the planner and the device code must agree on.
namespace headroom::kernels {

/// Of the 16-bit elements that the tensor cores are fed.
inline constexpr int gemm_element_bytes = 2;
/// Elements in the 16 bytes that TMA and cp.async need rows to be aligned to.
inline constexpr int vector_elements = 8;
/// Elements in the 128 bytes that shared memory is swizzled over. A stage is one line deep.
inline constexpr int line_elements = 64;
inline constexpr int line_bytes = line_elements * gemm_element_bytes;
/// wgmma multiplies 64 rows at a time; one line of each is a slab.
inline constexpr int slab_rows = 64;
inline constexpr int slab_bytes = slab_rows * line_bytes;
/// Tensor cores keep sums in fragments of 16 x 8, four to a lane.
inline constexpr int fragment_rows = 16;
inline constexpr int fragment_cols = 8;
/// The f32 elements whose high and low f16 parts fill a line.
inline constexpr int split_depth = 32;

/// The types of a product's inputs and output, as far as tiles depend on them.
enum class GemmMode : std::uint8_t {
  half,            ///< All three are f16 or bf16.
  half_to_single,  ///< C is f32.
  single,          ///< All three are f32.
};

constexpr int input_bytes(GemmMode mode) { return mode == GemmMode::single ? 4 : 2; }
constexpr int output_bytes(GemmMode mode) { return mode == GemmMode::half ? 2 : 4; }

/// The part of C that one Hopper block computes at a time, and how it spends shared memory.
struct WgmmaTile {
  int rows;
  int cols;
  GemmMode mode = GemmMode::half;

  static constexpr int shared_limit = 226 * 1024;  // Hopper's 227 KiB, less room for barriers.
  static constexpr int enough_stages = 4;

  constexpr int slabs() const { return rows / slab_rows; }
  /// Warpgroups that multiply. One more loads and stores.
  constexpr int consumers() const { return slabs() > 3 ? slabs() / 2 : slabs(); }
  constexpr int threads() const { return 128 * (consumers() + 1); }
  /// Shared memory holds B and C in whole lines.
  constexpr int stage_bytes() const { return (rows + round_up(cols, line_elements)) * line_bytes; }
  /// Where a slab of the tile waits on its way to C.
  constexpr int room_bytes() const {
    return slab_rows * round_up(cols * output_bytes(mode), line_bytes);
  }
  /// Slabs that have no room of their own, since it would leave too few stages, and borrow a stage.
  constexpr int borrowing_slabs() const {
    return stages_beside(slabs()) >= enough_stages ? 0 : stage_bytes() / room_bytes();
  }
  constexpr int stages() const { return stages_beside(slabs() - borrowing_slabs()); }
  constexpr int stages_beside(int rooms) const {
    return (shared_limit - rooms * room_bytes()) / stage_bytes();
  }

  friend constexpr bool operator==(const WgmmaTile&, const WgmmaTile&) = default;
};

/// Largest first. Widths come in small steps, so that some tile nearly fills the last wave. An f32
/// product keeps three sets of sums, so its tiles are smaller.
inline constexpr auto wgmma_tiles = std::to_array<WgmmaTile>({
    // clang-format off
    {256, 192}, {256, 176}, {256, 160}, {192, 176}, {192, 128},
    {128, 256}, {128, 240}, {128, 224}, {128, 208}, {128, 192}, {128, 160}, {128, 144}, {128, 128},
    {128, 112}, {128, 96}, {128, 64}, {64, 128}, {64, 96}, {64, 64}, {64, 32}, {64, 16},
    {192, 128, GemmMode::half_to_single}, {128, 128, GemmMode::half_to_single},
    {64, 128, GemmMode::half_to_single}, {64, 32, GemmMode::half_to_single},
    {128, 128, GemmMode::single}, {128, 112, GemmMode::single}, {128, 96, GemmMode::single},
    {128, 64, GemmMode::single}, {64, 64, GemmMode::single},
    // clang-format on
});

/// The mma.sync kernel's one tile. Its 96 KiB fit every GPU from Ampere on, and twice on an A100.
struct MmaSyncTile {
  static constexpr int rows = 128;
  static constexpr int cols = 128;
  static constexpr int threads = 128;
  static constexpr int stages = 3;
  static constexpr int stage_bytes = (rows + cols) * line_bytes;
  static constexpr int shared_bytes = stages * stage_bytes;
};

/// A tile of the kernels that read A and B where they lie, whatever their alignment.
struct DirectTile {
  int rows;
  int cols;
  int depth;  ///< Elements of k in a step.
  int blocks_per_sm;
};

/// The smallest is one warp's, for batches of tiny products.
inline constexpr auto direct_half_tiles =
    std::to_array<DirectTile>({{128, 64, 64, 4}, {64, 64, 64, 6}, {16, 16, 16, 32}});
inline constexpr auto direct_single_tiles =
    std::to_array<DirectTile>({{64, 64, split_depth, 4}, {32, 32, split_depth, 6}});

}  // namespace headroom::kernels
