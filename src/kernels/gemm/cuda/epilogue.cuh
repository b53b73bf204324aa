#pragma once

#include <cstdint>

#include "kernels/gemm/cuda/ptx.cuh"
#include "kernels/gemm/cuda/stages.hpp"
#include "kernels/gemm/cuda/strip.cuh"
#include "kernels/gemm/schedule.hpp"

// How a warp's sums leave its registers, for every engine. Warps need no barrier between them.
namespace headroom::kernels {

/// Room in the workspace for a row of fragments. They keep that order, so accesses are coalesced.
struct Fragments {
  float4* data;
  int count;
};

/// From (row, col) of C to its right edge, in the segment's own C-sized array of fragments.
__device__ inline Fragments split_fragments(float4* splits, const Segment& segment,
                                            const GemmOutput& c, std::int64_t batch, int row,
                                            int col) {
  const int down = ceil_div(static_cast<int>(c.rows), fragment_rows);
  const int across = ceil_div(static_cast<int>(c.cols), fragment_cols);
  const int array = segment.split * static_cast<int>(batch) + segment.member;
  const int first = (array * down + row / fragment_rows) * across + col / fragment_cols;
  return {splits + 32 * first, row < c.rows ? across - col / fragment_cols : 0};
}

template <int cols>
__device__ void save_sums(const Sums<cols>& sums, Fragments target) {
#pragma unroll
  for (int f = 0; f < cols / fragment_cols; ++f) {
    const float4 fragment{sums[4 * f], sums[4 * f + 1], sums[4 * f + 2], sums[4 * f + 3]};
    if (f < target.count) ptx::store_in_l2(target.data + 32 * f + ptx::lane(), fragment);
  }
}

template <int cols>
__device__ void add_saved_sums(Sums<cols>& sums, const float4* source) {
#pragma unroll
  for (int f = 0; f < cols / fragment_cols; ++f) {
    const float4 fragment = __ldcg(source + 32 * f + ptx::lane());
    sums[4 * f] += fragment.x;
    sums[4 * f + 1] += fragment.y;
    sums[4 * f + 2] += fragment.z;
    sums[4 * f + 3] += fragment.w;
  }
}

/// Undoes the scaling of split f32 inputs, for the 16 rows whose corner is (row, col).
template <int cols>
__device__ void unscale(Sums<cols>& sums, const Scratch& scratch, int member, int row, int col) {
  const float* a = scratch.a_scales + member * scratch.a_scales_per_member + row + ptx::lane() / 4;
  const auto* b = reinterpret_cast<const float2*>(scratch.b_scales +
                                                  member * scratch.b_scales_per_member + col);
  const float of_rows[] = {a[0], a[fragment_rows / 2]};
#pragma unroll
  for (int f = 0; f < cols / fragment_cols; ++f) {
    const float2 of_cols = b[4 * f + ptx::lane() % 4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const float root = of_rows[i / 2] * (i % 2 == 0 ? of_cols.x : of_cols.y);
      sums[4 * f + i] = __fmul_rn(sums[4 * f + i] * root, root);
    }
  }
}

/// Calls `body` with an unsigned integer as wide as C's elements.
template <bool always_f32 = false, class Body>
__device__ void with_output_bits(const GemmOutput& c, Body body) {
  always_f32 || c.type == GemmType::f32 ? body(std::uint32_t{}) : body(std::uint16_t{});
}

/// Writes 16 rows of C a pair of elements at a time, for kernels that have few to write.
template <int cols, class Bits>
__device__ void write_from_registers(const Sums<cols>& sums, const GemmOutput& c,
                                     std::int64_t member, int top, int left) {
  using Pair = typename Output<Bits>::Pair;
  const Output<Bits> output{c};
  top += ptx::lane() / 4;
  left += ptx::lane() % 4 * 2;
  const int rows_left = static_cast<int>(c.rows) - top;
  const int cols_left = static_cast<int>(c.cols) - left;
  const auto write = [&](bool adds) {
    Bits* row = c.at<Bits>(member, top, left);
#pragma unroll
    for (int half = 0; half < 2; ++half, row += fragment_rows / 2 * c.stride) {
      const int width = half * fragment_rows / 2 < rows_left ? cols_left : 0;
      const bool is_aligned = misalignment(row, sizeof(Pair)) == 0;
#pragma unroll
      for (int col = 0; col < cols; col += fragment_cols) {
        const float* two = sums + col / 2 + 2 * half;
        const auto old = [&](int i) {
          return c.beta != 0 && col + i < width ? row[col + i] : Bits{0};
        };
        const Pair pair = adds ? output.finish(two, output.bias_at(left + col, left + col + 1),
                                               output.join(old(0), old(1)))
                               : output.round({c.alpha * two[0], c.alpha * two[1]});
        const bool at_once = is_aligned && col + 1 < width;
        if (at_once) *reinterpret_cast<Pair*>(row + col) = pair;
        if (!at_once && col < width) row[col] = static_cast<Bits>(pair);
        if (!at_once && col + 1 < width) row[col + 1] = static_cast<Bits>(pair >> output.bits);
      }
    }
  };
  c.beta != 0 || c.bias != nullptr ? write(true) : write(false);
}

/// Saves or writes a warp's strips, which lie one below the other from (row, col). `buffer` is
/// shared memory for one.
template <int cols, bool always_f32 = false, int strips>
__device__ void finish_strips(Sums<cols> (&sums)[strips], const GemmCall& call,
                              const Segment& segment, int row, int col, float4* splits,
                              ptx::SharedAddress buffer, bool whole_vectors) {
  // Rotating the sums keeps this loop rolled, which halves the time to compile a kernel.
#pragma unroll 1
  for (int top = row; top < row + strips * fragment_rows; top += fragment_rows) {
    // Hides that these do not change, or every address is worked out ahead of the loop and spilled.
    col = __shfl_sync(~0U, col, 0);
    buffer = __shfl_sync(~0U, buffer, 0);
    if (top >= call.c.rows || col >= call.c.cols) return;
    if (splits != nullptr) {
      save_sums<cols>(sums[0], split_fragments(splits, segment, call.c, call.batch, top, col));
    } else {
      with_output_bits<always_f32>(call.c, [&]<class Bits>(Bits) {
        const Strip<cols, Bits> strip(buffer, call.c, segment.member, top, col, 0);
        strip.fill(sums[0], whole_vectors);
        strip.write_c(whole_vectors);
      });
    }
#pragma unroll
    for (int i = 0; i < (strips - 1) * cols / 2; ++i) {
      sums[i / (cols / 2)][i % (cols / 2)] = sums[i / (cols / 2) + 1][i % (cols / 2)];
    }
  }
}

}  // namespace headroom::kernels
