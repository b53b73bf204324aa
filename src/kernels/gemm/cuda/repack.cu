// Copies 16-bit inputs into rows that start on 16-byte boundaries.
#include <algorithm>
#include <bit>

#include "kernels/fast_divisor.hpp"
#include "kernels/gemm/cuda/stages.hpp"
#include "kernels/launch.cuh"
#include "kernels/packet.cuh"

namespace headroom::kernels {
namespace {

constexpr int repack_threads = 256;
constexpr int rows_per_thread = 4;

/// A block copies a patch 2^width_bits vectors wide, so that narrow matrices keep it busy too.
struct RepackGrid {
  GemmMatrix source{};
  GemmMatrix target{};
  Bounds<std::uint16_t> bounds{};
  int width_bits = 0;
  FastDivisor blocks_across{};
  FastDivisor member_blocks{};
  unsigned blocks = 0;
};

struct RepackArguments {
  RepackGrid a;
  RepackGrid b;
};

/// If `input` is to be copied, points it at its copy.
RepackGrid redirect(GemmMatrix& input, std::int64_t batch, const InputCopy& copy,
                    std::byte* workspace) {
  if (copy.stride == 0) return {};
  const GemmMatrix source = input;
  const std::int64_t members = source.batch_stride == 0 ? 1 : batch;
  input.data = workspace + copy.at;
  input.stride = copy.stride;
  input.batch_stride = members > 1 ? input.rows * copy.stride : 0;

  const auto vectors = static_cast<unsigned>(ceil_div(source.cols, vector_elements));
  const unsigned width = std::min(std::bit_ceil(vectors), 64U);
  const unsigned across = ceil_div(vectors, width);
  const auto down = ceil_div(source.rows, repack_threads / width * rows_per_thread);
  return {source,
          input,
          {source.at<std::uint16_t>(0, 0, 0),
           source.at<std::uint16_t>(members - 1, source.rows - 1, source.cols)},
          std::countr_zero(width),
          FastDivisor(across),
          FastDivisor(across * down),
          static_cast<unsigned>(members * across * down)};
}

/// Each vector of the copy is cut from the two aligned vectors that it straddles. The padding gets
/// whatever follows the row; the product never reads it.
__global__ void __launch_bounds__(repack_threads)
    gemm_repack(const __grid_constant__ RepackArguments args) {
  let_next_kernel_start();
  const bool of_a = blockIdx.x < args.a.blocks;
  const RepackGrid& grid = of_a ? args.a : args.b;
  const GemmMatrix& source = grid.source;
  const auto [member, block] =
      grid.member_blocks.divide(of_a ? blockIdx.x : blockIdx.x - args.a.blocks);
  const auto [down, across] = grid.blocks_across.divide(block);
  const unsigned thread_row = threadIdx.x >> grid.width_bits;
  const unsigned thread_col = threadIdx.x - (thread_row << grid.width_bits);
  const std::int64_t first_row =
      (std::int64_t{down} * (repack_threads >> grid.width_bits) + thread_row) * rows_per_thread;
  const std::int64_t col =
      ((std::int64_t{across} << grid.width_bits) + thread_col) * vector_elements;
  if (col >= source.cols) return;

  const std::uint16_t* top = source.at<std::uint16_t>(member, first_row, col);
  Packet packets[rows_per_thread];
  load_packets<false>(packets, grid.bounds,
                      grid.bounds.near_edge(top, top + (rows_per_thread - 1) * source.stride),
                      [&](int i, const std::uint16_t*& first) {
                        first = top + i * source.stride;
                        return first_row + i < source.rows;
                      });
#pragma unroll
  for (int i = 0; i < rows_per_thread; ++i) {
    const std::int64_t row = first_row + i;
    if (row >= source.rows) break;
    store_packet(grid.target.at<std::uint16_t>(member, row, col), packets[i]);
  }
}

}  // namespace

GemmCall launch_repack(GemmCall call, const WorkspaceLayout& layout, std::byte* workspace,
                       cudaStream_t stream) {
  const RepackArguments arguments{redirect(call.a, call.batch, layout.a, workspace),
                                  redirect(call.b, call.batch, layout.b, workspace)};
  if (const unsigned blocks = arguments.a.blocks + arguments.b.blocks; blocks > 0) {
    launch(gemm_repack, {.grid = blocks, .block = repack_threads, .stream = stream}, arguments);
  }
  return call;
}

}  // namespace headroom::kernels
