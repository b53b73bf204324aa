#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "kernels/gemm/cuda/launch.hpp"
#include "kernels/gemm/cuda/ptx.cuh"
#include "kernels/gemm/tiles.hpp"
#include "kernels/packet.cuh"

namespace headroom::kernels {

/// One lane's share of 16 rows. Of fragment f, lane 4 r + c holds columns 2 c and 2 c + 1 of row r
/// in elements 4 f and 4 f + 1, and of row r + 8 in the next two.
template <int cols>
using Sums = float[cols / 2];

/// C's elements, which are as wide as `Bits`.
template <class Bits>
struct Output {
  static constexpr bool is_f32 = sizeof(Bits) == 4;
  using Pair = std::conditional_t<is_f32, std::uint64_t, std::uint32_t>;

  static constexpr int bits = 8 * sizeof(Bits);
  __device__ static Pair join(Bits low, Bits high) { return Pair{high} << bits | low; }

  const GemmOutput& c;
  bool bf16 = c.type == GemmType::bf16;

  __device__ float value_of(Bits bits) const {
    return is_f32 ? __uint_as_float(bits) : ptx::to_float(bits, bf16);
  }

  __device__ Pair round(float2 pair) const {
    if constexpr (is_f32) {
      return join(__float_as_uint(pair.x), __float_as_uint(pair.y));
    } else {
      return ptx::round_pair(pair.x, pair.y, bf16);
    }
  }

  /// Of two columns; zero where there is none.
  __device__ Pair bias_at(int first, int second) const {
    const int cols = c.bias == nullptr ? 0 : static_cast<int>(c.cols);
    const auto* bias = static_cast<const Bits*>(c.bias);
    return join(first < cols ? bias[first] : 0, second < cols ? bias[second] : 0);
  }

  /// alpha sums + bias + beta old.
  __device__ Pair finish(const float* sums, Pair bias, Pair old) const {
    const auto one = [&](int i) {
      const auto part = [&](Pair pair) { return value_of(static_cast<Bits>(pair >> i * bits)); };
      return c.alpha * sums[i] + part(bias) + c.beta * part(old);
    };
    return round({one(0), one(1)});
  }
};

/// A warp's 16 rows of C on their way through shared memory, laid out as TMA's 128-byte swizzle has
/// it, with each line's worth of columns a slab further on. A strip of C', which must be 16-bit and
/// whole vectors, is turned on the way: it has a quarter of each of `cols` lines.
template <int cols, class Bits>
class Strip {
 public:
  /// The strip whose corner is (row, col) of C or, if `transposed`, of C'. It may reach past the
  /// edges. `slab` is the buffer of the four strips that start on a multiple of 64 rows.
  __device__ Strip(ptx::SharedAddress slab, const GemmOutput& c, int member, int row, int col,
                   int strip, bool transposed = false)
      : c_(c),
        buffer_(transposed ? slab : slab + strip * fragment_rows * line_bytes),
        corner_(transposed ? c.at<Bits>(member, col, row) : c.at<Bits>(member, row, col)),
        left_(transposed ? row : col),
        rows_(static_cast<int>(transposed ? c.cols : c.rows) - row),
        cols_(std::min(cols, static_cast<int>(transposed ? c.rows : c.cols) - col)),
        strip_(strip),
        transposed_(transposed) {}

  __device__ bool is_inside() const { return rows_ > 0 && cols_ > 0; }

  /// Puts alpha sums + bias + beta C in the buffer.
  __device__ void fill(const Sums<cols>& sums, bool whole_vectors) const {
    if (c_.beta != 0 || c_.bias != nullptr) [[unlikely]] {
      if (c_.beta != 0) read_c(whole_vectors);
      round_into_buffer<true>(sums, {c_});
    } else if (size == 2 && c_.type == GemmType::bf16) {
      round_into_buffer<false>(sums, {c_, true});
    } else {
      round_into_buffer<false>(sums, {c_, false});
    }
  }

  /// Copies the buffer to C, however it is aligned: 16 bytes at a time from each row's first
  /// 16-byte boundary, and single elements only before that and after the last. Rows that are eight
  /// apart are aligned alike, so they go together.
  __device__ void write_c(bool whole_vectors) const {
    constexpr int lanes = std::min(32U, std::bit_ceil(unsigned{vectors}));
    static_assert(vectors <= lanes);
    __syncwarp();
    const int vector = ptx::lane() % lanes;
#pragma unroll 2
    for (int row = ptx::lane() / lanes; row < 8; row += 32 / lanes) {
      const int head = head_of(row);
      const int col = head + vector * length;
      const ptx::SharedAddress low = vector_at(row, vector % vectors);
      const ptx::SharedAddress high = vector_at(row, (vector + 1) % vectors);
#pragma unroll
      for (int below = 0; below <= 8; below += 8) {
        const uint4 shifted =
            splice<Bits>(ptx::load_vector(low + below * line_bytes),
                         ptx::load_vector(high + below * line_bytes), head * size);
        if (row + below < rows_ && col + length <= cols_) {
          *reinterpret_cast<uint4*>(in_c(row, col) + below * c_.stride) = shifted;
        }
      }
    }
    if (!whole_vectors) write_row_ends(ptx::lane() / 4);
    __syncwarp();
  }

 private:
  static constexpr int size = sizeof(Bits);
  static constexpr int length = packet_length<Bits>;
  static constexpr int vectors = cols / length;

  __device__ ptx::SharedAddress vector_at(unsigned row, unsigned vector) const {
    return buffer_ + vector / 8 * slab_bytes + row * line_bytes + (vector ^ row) % 8 * 16;
  }

  __device__ ptx::SharedAddress element_at(unsigned row, unsigned col) const {
    return vector_at(row, col / length) + col % length * size;
  }

  __device__ Bits* in_c(int row, int col) const { return corner_ + row * c_.stride + col; }

  /// Elements before the row's first 16-byte boundary.
  __device__ int head_of(int row) const {
    return static_cast<int>(-reinterpret_cast<std::uintptr_t>(in_c(row, 0)) % 16 / size);
  }

  /// Four lanes share a row.
  __device__ void write_row_ends(int row) const {
    constexpr int turns = length / 4;
    const int head = head_of(row);
    const int tail = head + std::max(0, cols_ - head) / length * length;
#pragma unroll
    for (int i = 0; i < 2 * turns; ++i) {
      const bool at_head = i < turns;
      const int col = (at_head ? 0 : tail) + i % turns * 4 + ptx::lane() % 4;
      if (col >= cols_ || (at_head && col >= head)) continue;
#pragma unroll
      for (int below = 0; below <= 8; below += 8) {
        const auto element = ptx::load_shared<Bits>(element_at(row, col) + below * line_bytes);
        if (row + below < rows_) in_c(row, col)[below * c_.stride] = element;
      }
    }
  }

  __device__ void read_c(bool whole_vectors) const {
    if (transposed_) {
#pragma unroll 2
      for (int i = ptx::lane(); i < 2 * cols; i += 32) {
        const bool inside = i / 2 < cols_ && i % 2 * length < rows_;
        ptx::store_vector(
            vector_at(i / 2, 2 * strip_ + i % 2),
            inside ? *reinterpret_cast<const uint4*>(in_c(i / 2, i % 2 * length)) : uint4{});
      }
    } else if (whole_vectors) {
#pragma unroll 4
      for (int i = ptx::lane(); i < fragment_rows * vectors; i += 32) {
        const int row = i / vectors;
        const int col = i % vectors * length;
        const bool inside = row < rows_ && col < cols_;
        ptx::store_vector(element_at(row, col),
                          inside ? *reinterpret_cast<const uint4*>(in_c(row, col)) : uint4{});
      }
    } else {
#pragma unroll 8
      for (int i = ptx::lane(); i < fragment_rows * cols; i += 32) {
        const int row = i / cols;
        const int col = i % cols;
        ptx::store_shared<Bits>(element_at(row, col),
                                row < rows_ && col < cols_ ? *in_c(row, col) : 0);
      }
    }
    __syncwarp();
  }

  /// Two fragments at a time.
  template <bool adds>
  __device__ void round_into_buffer(const Sums<cols>& sums, Output<Bits> output) const {
    using Pair = typename Output<Bits>::Pair;
    const bool has_old = adds && c_.beta != 0;
    // Each lane fetches one pair of the bias for every 64 columns, and passes it to those that need
    // it.
    Pair bias = 0;
    const ptx::SharedAddress turned =
        vector_at(ptx::lane() / 16 * 8 + ptx::lane() % 8, 2 * strip_ + ptx::lane() / 8 % 2);
#pragma unroll
    for (int left = 0; left < cols; left += 2 * fragment_cols) {
      const int col = left + ptx::lane() % 4 * 2;
      if (adds && left % 64 == 0) {
        const int first = left_ + (transposed_ ? ptx::lane() : left + 2 * ptx::lane());
        bias = output.bias_at(first, transposed_ ? first : first + 1);
      }
      const auto pair = [&](int i, Pair old) {
        const float* two = sums + left / 2 + 2 * i;
        if (!adds) return output.round({c_.alpha * two[0], c_.alpha * two[1]});
        const int owner = transposed_ ? ptx::lane() / 4 + i % 2 * 8 : col % 64 / 2 + i / 2 * 4;
        return output.finish(two, __shfl_sync(~0U, bias, owner), old);
      };
      if constexpr (size == 4) {
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          const auto place = element_at(ptx::lane() / 4 + i % 2 * 8, col + i / 2 * fragment_cols);
          ptx::store_shared(place, pair(i, has_old ? ptx::load_shared<Pair>(place) : 0));
        }
      } else {
        const ptx::SharedAddress row =
            vector_at(ptx::lane() % 16, left / length + ptx::lane() / 16);
        const ptx::SharedAddress line = turned + left * line_bytes;
        const uint4 old = !has_old      ? uint4{}
                          : transposed_ ? ptx::load_matrices<true>(line)
                                        : ptx::load_matrices(row);
        const uint4 pairs{pair(0, old.x), pair(1, old.y), pair(2, old.z), pair(3, old.w)};
        ptx::store_matrices(row, line, transposed_, pairs);
      }
    }
  }

  const GemmOutput& c_;
  ptx::SharedAddress buffer_;
  Bits* corner_;
  int left_;  ///< The first column of C.
  int rows_;  ///< Inside C; not positive if the strip is wholly outside.
  int cols_;
  int strip_;
  bool transposed_;
};

}  // namespace headroom::kernels
