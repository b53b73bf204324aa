#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/fast_divisor.hpp"
#include "kernels/packet.cuh"

namespace headroom::kernels {

/// `T` is an unsigned integer of the elements' size.
template <class T>
struct TransposeArguments {
  const T* input;
  T* output;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t input_stride;
  std::int64_t output_stride;
  std::int64_t input_batch_stride;
  std::int64_t output_batch_stride;
  Bounds<T> bounds;  ///< Of the whole input batch.
  unsigned tile_rows;
  unsigned tile_cols;
  int halo;
  FastDivisor band;         ///< Tiles down a band.
  FastDivisor band_blocks;  ///< Tiles in a band.
  FastDivisor run_lanes;    ///< Threads along a tile, on its strided side.
  FastDivisor slab_width;   ///< See Slab.
};

/// Where one block works.
template <class T>
struct Tile {
  const T* input;  ///< The block's matrix of the batch.
  T* output;
  std::int64_t row;
  std::int64_t col;

  __device__ explicit Tile(const TransposeArguments<T>& args)
      : input(args.input + blockIdx.y * args.input_batch_stride),
        output(args.output + blockIdx.y * args.output_batch_stride) {
    // The last tile, which checks its bounds, is slow, so it goes first.
    const unsigned index = (blockIdx.x == 0 ? gridDim.x : blockIdx.x) - 1;
    const auto [band, in_band] = args.band_blocks.divide(index);
    const auto [across, down] = args.band.divide(in_band);
    row = std::int64_t{args.tile_rows} * static_cast<unsigned>(band * args.band.value() + down);
    col = std::int64_t{args.tile_cols} * across;
  }
};

/// The unit in which shared memory is read and written.
template <class T>
using Word = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

template <class T>
inline constexpr int word_length = packet_length<T> / packet_length<Word<T>>;

/// How many elements early a block starts the run at `first`, to start it on a sector boundary.
template <class T>
__device__ int sector_skew(const T* first) {
  return skew_of(first, sector_bytes);
}

/// `value`, but no further from zero than any tile is large.
__device__ inline int near(std::int64_t value) {
  constexpr std::int64_t far = 1 << 24;
  return static_cast<int>(max(min(value, far), -far));
}

/// Writes elements `begin` to `end`, exclusive, of the aligned packet at `target`.
template <class T>
__device__ void store_part(T* target, int begin, int end, Packet packet) {
  if (begin <= 0 && end >= packet_length<T>) return store_packet(target, packet);
  const Elements<T> elements = unpack<T>(packet);
#pragma unroll
  for (int i = 0; i < packet_length<T>; ++i) {
    if (i >= begin && i < end) target[i] = elements.at[i];
  }
}

}  // namespace headroom::kernels
