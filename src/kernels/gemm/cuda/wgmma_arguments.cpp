#include "kernels/gemm/cuda/wgmma_arguments.hpp"

#include <array>
#include <string>

#include "kernels/cuda_error.hpp"
#include "kernels/driver_function.hpp"
#include "kernels/gemm/cuda/stages.hpp"
#include "kernels/ready_flag.hpp"

namespace headroom::kernels {
namespace {

auto find_map_encoder() {
  auto* function = driver_function<decltype(cuTensorMapEncodeTiled)>("cuTensorMapEncodeTiled");
  check_cuda(function == nullptr ? cudaErrorSymbolNotFound : cudaSuccess,
             "find cuTensorMapEncodeTiled in the driver");
  return function;
}

/// A box's rows are whole lines in shared memory even if it is narrower than one.
struct Box {
  int rows;
  int cols = line_elements;
};

/// Loads past the edges give zeros; stores are dropped.
CUtensorMap map_of(const GemmMatrix& matrix, std::int64_t batch, Box box,
                   CUtensorMapL2promotion promotion) {
  static const auto encode = find_map_encoder();
  const auto wide = [](std::int64_t value) { return static_cast<cuuint64_t>(value); };
  const int size = bytes_of(matrix.type);
  const std::int64_t stride =
      matrix.rows == 1 ? round_up(matrix.cols, vector_elements) : matrix.stride;
  const bool is_batched = matrix.batch_stride != 0;
  const std::array sizes{wide(matrix.cols), wide(matrix.rows), wide(is_batched ? batch : 1)};
  const std::array stride_bytes{wide(stride * size),
                                wide((is_batched ? matrix.batch_stride : stride) * size)};
  const std::array<cuuint32_t, 3> box_sizes{static_cast<cuuint32_t>(box.cols),
                                            static_cast<cuuint32_t>(box.rows), 1};
  const std::array<cuuint32_t, 3> every_element{1, 1, 1};
  CUtensorMap map;
  const CUresult status =
      encode(&map, size == 4 ? CU_TENSOR_MAP_DATA_TYPE_UINT32 : CU_TENSOR_MAP_DATA_TYPE_UINT16, 3,
             matrix.data, sizes.data(), stride_bytes.data(), box_sizes.data(), every_element.data(),
             CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B, promotion,
             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status != CUDA_SUCCESS) {
    throw UnavailableError("CUDA could not describe a " + std::to_string(matrix.rows) + "x" +
                           std::to_string(matrix.cols) + " matrix with stride " +
                           std::to_string(stride) + " to TMA: driver error " +
                           std::to_string(status));
  }
  return map;
}

/// Of the box that `TmaMaps::partial` loads; zero if there is none.
int partial_size(const TmaInput& input, int tile_size) {
  return input.k_major ? input.extent % slice_lines(input, tile_size) : tile_size % line_elements;
}

TmaInput tma_input(const GemmInput& matrix, int tile_size, int sharers) {
  TmaInput input{static_cast<int>(matrix.vectors()), sharers, matrix.k_major, false,
                 matrix.batch_stride != 0};
  input.has_partial_map = partial_size(input, tile_size) > 0;
  return input;
}

/// `uses` is the other side of C: how many products each element takes part in.
TmaMaps input_maps(const GemmInput& matrix, std::int64_t batch, const TmaInput& input,
                   int tile_size, std::int64_t uses) {
  // Where DRAM sets the pace, it helps to fetch the next step's line along with this one.
  // Elsewhere, and most of all in rows that straddle lines, that only keeps L2 busy.
  constexpr int most_uses_at_dram_speed = 256;
  const bool in_pairs =
      matrix.k_major && uses <= most_uses_at_dram_speed && matrix.stride % line_elements == 0;
  const CUtensorMapL2promotion promotion =
      in_pairs ? CU_TENSOR_MAP_L2_PROMOTION_L2_256B : CU_TENSOR_MAP_L2_PROMOTION_L2_128B;
  const int lines = slice_lines(input, tile_size);
  const int rest = partial_size(input, tile_size);
  const Box partial = matrix.k_major ? Box{rest} : Box{lines, rest};
  return {map_of(matrix, batch, {lines}, promotion),
          rest > 0 ? map_of(matrix, batch, partial, promotion) : CUtensorMap{}};
}

TmaMaps output_maps(const GemmOutput& c, std::int64_t batch, const GemmPlan& plan) {
  const auto map = [&](int cols) {
    return cols > 0 ? map_of(c, batch, plan.transposed ? Box{cols} : Box{slab_rows, cols},
                             CU_TENSOR_MAP_L2_PROMOTION_NONE)
                    : CUtensorMap{};
  };
  const int line_cols = line_bytes / bytes_of(c.type);
  return {map(line_cols), map(plan.tile_cols % line_cols)};
}

}  // namespace

WgmmaArguments wgmma_arguments(const GemmCall& call, const GemmShape& shape, const GemmPlan& plan,
                               const Scratch& scratch) {
  WgmmaArguments arguments{};
  const GemmInput& a = plan.transposed ? call.b : call.a;
  const GemmInput& b = plan.transposed ? call.a : call.b;
  arguments.a = tma_input(a, plan.tile_rows, plan.cluster_cols);
  arguments.b = tma_input(b, plan.tile_cols, plan.cluster_rows);
  arguments.a_maps = input_maps(a, call.batch, arguments.a, plan.tile_rows, b.vectors());
  arguments.b_maps = input_maps(b, call.batch, arguments.b, plan.tile_cols, a.vectors());
  arguments.c = call.c;
  arguments.c_is_whole_vectors = shape.c_is_whole_vectors;
  if (shape.c_is_whole_vectors) arguments.c_maps = output_maps(call.c, call.batch, plan);
  arguments.transposed = plan.transposed;
  arguments.split_k = plan.k_splits > 1;
  arguments.bf16 = call.a.type == GemmType::bf16;
  arguments.stages_per_promotion = stages_per_promotion(shape.k / plan.k_splits);
  arguments.batch = static_cast<int>(call.batch);
  arguments.scratch = scratch;
  if (plan.stream_k()) {
    arguments.flags = reinterpret_cast<std::uint64_t*>(
        static_cast<float*>(scratch.partial_sums) + plan.blocks * plan.tile_rows * plan.tile_cols);
    arguments.ready = fresh_ready_flag();
  }
  return arguments;
}

}  // namespace headroom::kernels
