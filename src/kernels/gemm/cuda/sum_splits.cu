// Adds up the parts of a split k.
#include "kernels/gemm/cuda/epilogue.cuh"
#include "kernels/gemm/cuda/stages.hpp"
#include "kernels/launch.cuh"

namespace headroom::kernels {
namespace {

constexpr int sum_warps = 4;

struct SumArguments {
  GemmOutput c;
  const float4* partial_sums;
  int splits;
  std::int64_t fragments_across;
  std::int64_t member_fragments;
  std::int64_t fragments;
};

/// One warp for each fragment of C. The grid's y runs over the batch.
__global__ void __launch_bounds__(32 * sum_warps)
    gemm_sum_splits(const __grid_constant__ SumArguments args) {
  const std::int64_t place = std::int64_t{blockIdx.x} * sum_warps + ptx::warp();
  const auto row = static_cast<int>(place / args.fragments_across * fragment_rows);
  const auto col = static_cast<int>(place % args.fragments_across * fragment_cols);
  wait_for_earlier_kernels();
  let_next_kernel_start();
  if (row + ptx::lane() / 4 >= args.c.rows) return;

  for (std::int64_t member = blockIdx.y; member * args.member_fragments < args.fragments;
       member += gridDim.y) {
    constexpr int in_flight = 8;
    const std::int64_t fragment = member * args.member_fragments + place;
    Sums<fragment_cols> sums = {};
    for (int first = 0; first < args.splits; first += in_flight) {
      float4 parts[in_flight];
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        const std::int64_t index = ((first + i) * args.fragments + fragment) * 32 + ptx::lane();
        parts[i] = first + i < args.splits ? __ldcg(args.partial_sums + index) : float4{};
      }
#pragma unroll
      for (const float4& part : parts) {
        sums[0] += part.x;
        sums[1] += part.y;
        sums[2] += part.z;
        sums[3] += part.w;
      }
    }
    with_output_bits(args.c, [&]<class Bits>(Bits) {
      write_from_registers<fragment_cols, Bits>(sums, args.c, member, row, col);
    });
  }
}

}  // namespace

void launch_sum_splits(const GemmOutput& c, std::int64_t batch, const void* partial_sums,
                       int splits, cudaStream_t stream) {
  constexpr int most_blocks_in_y = 65535;
  const std::int64_t across = ceil_div(c.cols, fragment_cols);
  const std::int64_t fragments = across * ceil_div(c.rows, fragment_rows);
  launch(
      gemm_sum_splits,
      {.grid = dim3(ceil_div(fragments, sum_warps), at_most(batch, most_blocks_in_y)),
       .block = 32 * sum_warps,
       .stream = stream,
       .starts_early = true},
      {c, static_cast<const float4*>(partial_sums), splits, across, fragments, batch * fragments});
}

}  // namespace headroom::kernels
