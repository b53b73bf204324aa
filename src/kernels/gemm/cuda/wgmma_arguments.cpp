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
template <class Matrix>
CUtensorMap map_of(const Matrix& matrix, Box box, CUtensorMapL2promotion promotion) {
  static const auto encode = find_map_encoder();
  const std::int64_t stride =
      matrix.rows == 1 ? round_up(matrix.cols, vector_elements) : matrix.stride;
  const std::array sizes{static_cast<cuuint64_t>(matrix.cols),
                         static_cast<cuuint64_t>(matrix.rows)};
  const auto stride_bytes = static_cast<cuuint64_t>(stride * gemm_element_bytes);
  const std::array box_sizes{static_cast<cuuint32_t>(box.cols), static_cast<cuuint32_t>(box.rows)};
  const std::array<cuuint32_t, 2> every_element{1, 1};
  CUtensorMap map;
  const CUresult status =
      encode(&map, CU_TENSOR_MAP_DATA_TYPE_UINT16, 2, const_cast<std::uint16_t*>(matrix.data),
             sizes.data(), &stride_bytes, box_sizes.data(), every_element.data(),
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

TmaInput tma_input(std::int64_t extent, bool k_major, int tile_size, int sharers) {
  TmaInput input{static_cast<int>(extent), sharers, k_major, false};
  input.has_partial_map = partial_size(input, tile_size) > 0;
  return input;
}

/// `uses` is the other side of C: how many products each element takes part in.
TmaMaps input_maps(const GemmInput& matrix, const TmaInput& input, int tile_size,
                   std::int64_t uses) {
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
  return {map_of(matrix, {lines}, promotion),
          rest > 0 ? map_of(matrix, partial, promotion) : CUtensorMap{}};
}

TmaMaps output_maps(const GemmOutput& c, int tile_cols) {
  const auto map = [&](int cols) {
    return cols > 0 ? map_of(c, {slab_rows, cols}, CU_TENSOR_MAP_L2_PROMOTION_NONE) : CUtensorMap{};
  };
  return {map(line_elements), map(tile_cols % line_elements)};
}

}  // namespace

WgmmaArguments wgmma_arguments(const GemmCall& call, const GemmPlan& plan, void* partial_sums) {
  WgmmaArguments arguments{};
  arguments.a = tma_input(call.c.rows, call.a.k_major, plan.tile_rows, plan.cluster_cols);
  arguments.b = tma_input(call.c.cols, call.b.k_major, plan.tile_cols, plan.cluster_rows);
  arguments.a_maps = input_maps(call.a, arguments.a, plan.tile_rows, call.c.cols);
  arguments.b_maps = input_maps(call.b, arguments.b, plan.tile_cols, call.c.rows);
  arguments.c = call.c;
  arguments.c_is_whole_vectors = is_whole_vectors(call.c);
  if (arguments.c_is_whole_vectors) arguments.c_maps = output_maps(call.c, plan.tile_cols);
  arguments.split_k = plan.k_splits > 1;
  arguments.partial_sums = static_cast<float4*>(partial_sums);
  if (plan.stream_k()) {
    float* end = static_cast<float*>(partial_sums) + plan.blocks * plan.tile_rows * plan.tile_cols;
    arguments.flags = reinterpret_cast<std::uint64_t*>(end);
    arguments.ready = fresh_ready_flag();
  }
  return arguments;
}

}  // namespace headroom::kernels
