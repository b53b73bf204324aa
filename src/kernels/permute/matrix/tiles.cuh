#pragma once

#include "kernels/permute/matrix/arguments.cuh"
#include "kernels/permute/matrix/plan.hpp"

namespace headroom::kernels {

/// Turns packets from consecutive rows into one word for each of their columns.
template <class T>
__device__ void transpose_in_registers(const Packet (&rows)[word_length<T>],
                                       Word<T> (&columns)[packet_length<T>]) {
  const auto word = [&](int row, int index) { return unpack<Word<T>>(rows[row]).at[index]; };
#pragma unroll
  for (int i = 0; i < packet_length<Word<T>>; ++i) {
    if constexpr (sizeof(T) == 1) {
      const unsigned upper_left = __byte_perm(word(0, i), word(1, i), 0x5140);
      const unsigned upper_right = __byte_perm(word(0, i), word(1, i), 0x7362);
      const unsigned lower_left = __byte_perm(word(2, i), word(3, i), 0x5140);
      const unsigned lower_right = __byte_perm(word(2, i), word(3, i), 0x7362);
      columns[4 * i] = __byte_perm(upper_left, lower_left, 0x5410);
      columns[4 * i + 1] = __byte_perm(upper_left, lower_left, 0x7632);
      columns[4 * i + 2] = __byte_perm(upper_right, lower_right, 0x5410);
      columns[4 * i + 3] = __byte_perm(upper_right, lower_right, 0x7632);
    } else if constexpr (sizeof(T) == 2) {
      columns[2 * i] = __byte_perm(word(0, i), word(1, i), 0x5410);
      columns[2 * i + 1] = __byte_perm(word(0, i), word(1, i), 0x7632);
    } else {
      columns[i] = word(0, i);
    }
  }
}

/// The packet that starts `first` elements into `words`.
template <class T>
__device__ Packet packet_from_words(const Word<T>* words, unsigned first) {
  words += first / word_length<T>;
  Elements<Word<T>> packet;
#pragma unroll
  for (int i = 0; i < packet_length<Word<T>>; ++i) {
    if constexpr (sizeof(T) < 4) {
      packet.at[i] = __funnelshift_r(words[i], words[i + 1], first * 8 * sizeof(T));
    } else {
      packet.at[i] = words[i];
    }
  }
  return pack(packet);
}

/// Each lane loads one aligned packet from `depth` rows, and the block lays them out by column in
/// shared memory. Then it writes each column as `run` aligned packets.
///
/// Unless `aligned`, a lane completes its packet from its neighbour's, and the last lane only
/// lends.
template <class T, bool narrow, bool aligned, bool has_halo,
          int depth = tile_layout(sizeof(T), narrow, aligned && !has_halo).depth>
__global__ void __maxnreg__(depth > 4 ? 64
                            : aligned ? 32
                                      : 40) transpose_tiles(TransposeArguments<T> args) {
  constexpr int lanes = tile_layout(sizeof(T), narrow, aligned && !has_halo).lanes;
  constexpr int run = tile_layout(sizeof(T), narrow, aligned && !has_halo).run;
  constexpr int length = packet_length<T>;
  constexpr int stack = word_length<T>;
  constexpr int halo = has_halo ? sector_bytes / sizeof(T) : 0;
  constexpr int height = halo + run * length;
  constexpr int groups = height / depth;
  static_assert(height % depth == 0 && depth % stack == 0);
  // Odd pitches, and neighbouring lanes in neighbouring slots, spread both phases over the banks.
  constexpr int pitch = (height / stack) | 1;
  constexpr int plane = (lanes * pitch) | 1;
  __shared__ Word<T> shared[length * plane + 1];

  const Tile<T> tile(args);
  const int lane = static_cast<int>(threadIdx.x % lanes);
  const int group = static_cast<int>(threadIdx.x / lanes);
  const int rows_left = near(args.rows - tile.row);
  const int cols = min(near(args.cols - tile.col), (aligned ? lanes : lanes - 1) * length);
  const int first_row = tile.row == 0 ? 0 : -halo;
  const int end_row = min(rows_left, run * length);
  const T* corner = tile.input + tile.row * args.input_stride + tile.col;
  const bool near_edge =
      !aligned && args.bounds.near_edge(corner + first_row * args.input_stride,
                                        corner + (end_row - 1) * args.input_stride + cols);
  const int top = group * stack - halo;
  const auto below = [](int d) { return d / stack * groups * stack + d % stack; };
  const T* mine = corner + top * args.input_stride + lane * length;
  const auto shift = [&](int d) {
    return aligned ? 0 : misalignment(mine + below(d) * args.input_stride);
  };
  Packet loaded[depth];
  load_packets<true, Reuse::likely>(loaded, args.bounds, near_edge, [&](int d, const T*& packet) {
    packet = reinterpret_cast<const T*>(
        reinterpret_cast<const char*>(mine + below(d) * args.input_stride) - shift(d));
    const int row = top + below(d);
    return row >= first_row && row < end_row && lane * length < cols + (aligned ? 0 : length - 1);
  });

#pragma unroll
  for (int pass = 0; pass < depth / stack; ++pass) {
    Packet rows[stack];
#pragma unroll
    for (int i = 0; i < stack; ++i) {
      const Packet low = loaded[pass * stack + i];
      const auto next = [](unsigned word) { return __shfl_down_sync(~0U, word, 1); };
      rows[i] = aligned ? low
                        : splice<T>(low,
                                    {next(low.x), next(low.y), sizeof(T) < 8 ? next(low.z) : 0,
                                     sizeof(T) < 4 ? next(low.w) : 0},
                                    shift(pass * stack + i));
    }
    Word<T> columns[length];
    transpose_in_registers<T>(rows, columns);
#pragma unroll
    for (int i = 0; i < length; ++i)
      shared[i * plane + lane * pitch + pass * groups + group] = columns[i];
  }
  __syncthreads();

  // A thread's columns are whole sectors apart in the output, so they share one skew.
  constexpr int column_step = lanes * length / depth;
  static_assert(column_step % length == 0 && (!has_halo || column_step % halo == 0));
  const unsigned column = threadIdx.x / run;
  if (column >= column_step) return;
  T* target = tile.output + (tile.col + column) * args.output_stride + tile.row;
  const int row =
      static_cast<int>(threadIdx.x % run) * length - (has_halo ? sector_skew(target) : 0);
  target += row;
  const Word<T>* words = shared + column % length * plane + column / length * pitch;
  const auto packet = [&](int d) {
    return packet_from_words<T>(words + d * (column_step / length) * pitch, halo + row);
  };
  const std::int64_t step = column_step * args.output_stride;
  const int cols_left = cols - static_cast<int>(column);
  if (row >= first_row && row + length <= rows_left) {
#pragma unroll
    for (int d = 0; d < depth; ++d, target += step) {
      if (d * column_step < cols_left) store_packet(target, packet(d));
    }
  } else if (row + length > first_row && row < rows_left) {
#pragma unroll 1
    for (int d = 0; d * column_step < cols_left; ++d, target += step) {
      store_part(target, first_row - row, rows_left - row, packet(d));
    }
  }
}

}  // namespace headroom::kernels
