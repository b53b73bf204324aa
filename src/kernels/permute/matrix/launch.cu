#include <algorithm>

#include "kernels/integer_math.hpp"
#include "kernels/launch.cuh"
#include "kernels/permute/matrix/gather.cuh"
#include "kernels/permute/matrix/launch.hpp"
#include "kernels/permute/matrix/slabs.cuh"
#include "kernels/permute/matrix/tiles.cuh"

namespace headroom::kernels {
namespace {

template <class T>
using Function = void (*)(TransposeArguments<T>);

template <class T, bool narrow>
Function<T> tile_function(const TransposePlan& plan) {
  if (plan.halo > 0) {
    return plan.aligned ? transpose_tiles<T, narrow, true, true>
                        : transpose_tiles<T, narrow, false, true>;
  }
  return plan.aligned ? transpose_tiles<T, narrow, true, false>
                      : transpose_tiles<T, narrow, false, false>;
}

template <class T>
Function<T> function_for(const TransposePlan& plan) {
  switch (plan.kernel) {
    case TransposeKernel::tiles:
      return tile_function<T, false>(plan);
    case TransposeKernel::narrow_tiles:
      return tile_function<T, sizeof(T) <= 2>(plan);
    case TransposeKernel::deinterleave:
      return deinterleave<T>;
    case TransposeKernel::interleave:
      return interleave<T>;
    default:
      return transpose_gather<T>;
  }
}

template <class T>
void launch_as(const TransposeCall& call, const TransposePlan& plan, cudaStream_t stream) {
  const auto& [input, output, batch] = call;
  const auto* first = static_cast<const T*>(input.data);
  auto* first_output = static_cast<T*>(const_cast<void*>(output.data));
  constexpr int length = packet_length<T>;
  constexpr int depth = slab_depth(sizeof(T));
  const bool few_rows = plan.kernel == TransposeKernel::interleave;
  const bool is_slab = few_rows || plan.kernel == TransposeKernel::deinterleave;
  const std::int64_t tiles_down =
      few_rows ? 1 : ceil_div(input.rows + std::max(plan.halo - 1, 0), plan.tile_rows);
  const std::int64_t tiles_across = ceil_div(input.cols, plan.tile_cols);
  const std::int64_t bands = ceil_div(tiles_down, plan.band);
  const std::int64_t band = ceil_div(tiles_down, bands);
  const int width = static_cast<int>(!is_slab ? 1 : few_rows ? input.rows : input.stride);
  const int run = few_rows ? plan.tile_cols + plan.halo : plan.tile_rows;
  TransposeArguments<T> args{
      .input = first,
      .output = first_output,
      .rows = input.rows,
      .cols = input.cols,
      .input_stride = input.stride,
      .output_stride = output.stride,
      .input_batch_stride = batch.input_stride,
      .output_batch_stride = batch.output_stride,
      .bounds = {first, first + (batch.count - 1) * batch.input_stride +
                            (input.rows - 1) * input.stride + input.cols},
      .tile_rows = static_cast<unsigned>(plan.tile_rows),
      .tile_cols = static_cast<unsigned>(plan.tile_cols),
      .halo = plan.halo,
      .band = FastDivisor(band),
      .band_blocks = FastDivisor(band * tiles_across),
      .run_lanes = FastDivisor(is_slab ? run / (length * depth) : run),
      .slab_width = FastDivisor(width),
  };
  constexpr std::int64_t most_blocks_in_y = 65535;
  for (std::int64_t done = 0; done < batch.count; done += most_blocks_in_y) {
    args.input = first + done * batch.input_stride;
    args.output = first_output + done * batch.output_stride;
    launch(
        function_for<T>(plan),
        {.grid = dim3(bands * band * tiles_across, std::min(batch.count - done, most_blocks_in_y)),
         .block = dim3(plan.threads),
         .shared_bytes = static_cast<std::size_t>(plan.slab_bytes),
         .stream = stream},
        args);
  }
}

}  // namespace

void launch_transpose(const TransposeCall& call, const TransposePlan& plan, cudaStream_t stream) {
  switch (call.input.element_bytes) {
    case 1:
      return launch_as<std::uint8_t>(call, plan, stream);
    case 2:
      return launch_as<std::uint16_t>(call, plan, stream);
    case 4:
      return launch_as<std::uint32_t>(call, plan, stream);
    default:
      return launch_as<std::uint64_t>(call, plan, stream);
  }
}

}  // namespace headroom::kernels
