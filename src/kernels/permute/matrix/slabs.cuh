#pragma once

#include "kernels/permute/matrix/arguments.cuh"
#include "kernels/permute/matrix/plan.hpp"

// Transposes with one narrow side, whose rows are too short to be worth a memory access each. That
// side is moved as a flat array, and the other as one long run for each of its rows.
namespace headroom::kernels {

/// A piece of the narrow matrix, `width` elements wide, in shared memory. A word of padding follows
/// every `width` packets, which is the distance between neighbouring lanes on the strided side, so
/// that they are always an odd number of words apart.
template <class T>
class Slab {
 public:
  __device__ explicit Slab(FastDivisor width) : width_(width) {}

  __device__ void put_packet(int index, Packet packet) const {
    Word<T>* target = words_of(index);
#pragma unroll
    for (int i = 0; i < packet_words; ++i) target[i] = unpack<Word<T>>(packet).at[i];
  }

  __device__ Packet get_packet(int index) const {
    const Word<T>* source = words_of(index);
    Elements<Word<T>> words;
#pragma unroll
    for (int i = 0; i < packet_words; ++i) words.at[i] = source[i];
    return pack(words);
  }

  /// Where the element `i` rows below element `first` lies; `i` is less than a packet's length.
  __device__ int place(unsigned first, int i) const {
    const auto [pads, packets] = width_.divide(first / length);
    const int to_next_pad = (width_.value() - packets) * length - static_cast<int>(first % length);
    const int distance = i * width_.value();
    return static_cast<int>(first) + distance + (pads + (distance >= to_next_pad)) * pad_length;
  }

  /// From a place to that of the element a packet's length of rows below.
  __device__ int period() const { return width_.value() * length + pad_length; }

 private:
  static constexpr int length = packet_length<T>;
  static constexpr int packet_words = packet_length<Word<T>>;
  static constexpr int pad_length = word_length<T>;

  __device__ Word<T>* words_of(int packet) const {
    return shared_array<Word<T>>() + packet * packet_words + width_.divide(packet).quotient;
  }

  FastDivisor width_;
};

/// Few columns. Each thread writes `depth` packets of one column.
template <class T, int depth = slab_depth(sizeof(T))>
__global__ void __maxnreg__(depth > 4        ? 56
                            : sizeof(T) == 1 ? 48
                                             : 40) deinterleave(TransposeArguments<T> args) {
  constexpr int length = packet_length<T>;
  const int thread = static_cast<int>(threadIdx.x);
  const int threads = static_cast<int>(blockDim.x);
  const int width = args.slab_width.value();
  const Tile<T> tile(args);
  const Slab<T> slab(args.slab_width);

  const int rows_left = near(args.rows - tile.row);
  const int first_row = tile.row == 0 ? 0 : -args.halo;
  const T* first = tile.input + (tile.row - args.halo) * width;
  const int lead = skew_of(first);
  const int begin = lead + (args.halo + first_row) * width;
  const int end = lead + (args.halo + min(rows_left, static_cast<int>(args.tile_rows))) * width;
  const T* base = first - lead;
  const bool near_edge =
      base + (begin & -length) < args.bounds.begin || base + end + length > args.bounds.end;
  Packet loaded[depth];
  load_packets<true, Reuse::likely>(loaded, args.bounds, near_edge, [&](int d, const T*& packet) {
    const int element = (d * threads + thread) * length;
    packet = base + element;
    return element + length > begin && element < end;
  });
#pragma unroll
  for (int d = 0; d < depth; ++d) slab.put_packet(d * threads + thread, loaded[d]);
  __syncthreads();

  const auto [column, lane] = args.run_lanes.divide(thread);
  if (column >= args.tile_cols) return;
  T* target = tile.output + column * args.output_stride + tile.row;
  int row = lane * length - (args.halo > 0 ? sector_skew(target) : 0);
  int places[length];
#pragma unroll
  for (int i = 0; i < length; ++i)
    places[i] = slab.place(lead + (args.halo + row) * width + column, i);
  const T* elements = shared_array<T>();
  const int lanes = args.run_lanes.value();
#pragma unroll 1
  for (const int last = row + static_cast<int>(args.tile_rows) - lane * length; row < last;
       row += lanes * length, elements += lanes * slab.period()) {
    Elements<T> packet;
#pragma unroll
    for (int i = 0; i < length; ++i) packet.at[i] = elements[places[i]];
    store_part(target + row, first_row - row, rows_left - row, pack(packet));
  }
}

/// Few rows, into an output with no gaps. Each thread reads `depth` packets of one row.
template <class T, int depth = slab_depth(sizeof(T))>
__global__ void __maxnreg__(depth > 4        ? 64
                            : sizeof(T) == 1 ? 48
                                             : 40) interleave(TransposeArguments<T> args) {
  constexpr int length = packet_length<T>;
  const int thread = static_cast<int>(threadIdx.x);
  const int width = args.slab_width.value();
  const Tile<T> tile(args);
  const Slab<T> slab(args.slab_width);
  const int cols = min(near(args.cols - tile.col), static_cast<int>(args.tile_cols));
  T* first = tile.output + tile.col * width;
  const int lead = skew_of(first);

  const auto [row, lane] = args.run_lanes.divide(thread);
  const int lanes = args.run_lanes.value();
  if (row < width) {
    const T* run = tile.input + row * args.input_stride + tile.col;
    const int column = lane * length - (args.halo > 0 ? sector_skew(run) : 0);
    const auto wanted = [&](int d) {
      return column + d * lanes * length + length > 0 && column + d * lanes * length < cols;
    };
    Packet loaded[depth];
    load_packets<true, Reuse::likely>(loaded, args.bounds, args.bounds.near_edge(run, run + cols),
                                      [&](int d, const T*& packet) {
                                        packet = run + column + d * lanes * length;
                                        return wanted(d);
                                      });
    int places[length];
#pragma unroll
    for (int i = 0; i < length; ++i)
      places[i] = slab.place(lead + (args.halo + column) * width + row, i);
#pragma unroll
    for (int d = 0; d < depth; ++d) {
      if (!wanted(d)) continue;
      T* elements = shared_array<T>() + d * lanes * slab.period();
#pragma unroll
      for (int i = 0; i < length; ++i) elements[places[i]] = unpack<T>(loaded[d]).at[i];
    }
  }
  __syncthreads();

  const int margin = args.halo / length * width;
  const int end = lead + cols * width;
#pragma unroll 1
  for (int packet = thread; packet * length < end; packet += static_cast<int>(blockDim.x)) {
    store_part(first - lead + packet * length, lead - packet * length, end - packet * length,
               slab.get_packet(margin + packet));
  }
}

}  // namespace headroom::kernels
