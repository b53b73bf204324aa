#include "kernels/permute/matrix/plan.hpp"

#include <algorithm>

#include "kernels/integer_math.hpp"
#include "kernels/packet.hpp"

namespace headroom::kernels {
namespace {

/// Rows shorter than this leave most of a tile's lanes idle.
constexpr int shortest_tile_row_bytes = 64;

bool is_aligned(const TransposeShape& shape) {
  return shape.input_alignment >= packet_bytes &&
         shape.cols * shape.element_bytes % packet_bytes == 0;
}

/// A store that fills part of a sector makes L2 read the rest from DRAM.
int output_halo(const TransposeShape& shape) {
  return shape.output_alignment >= sector_bytes ? 0 : sector_bytes / shape.element_bytes;
}

TransposePlan plan_gather(const TransposeShape& shape) {
  constexpr int threads = 256;
  const int across = at_most(shape.cols, 32);
  const int down = at_most(shape.rows, threads / across);
  return {.tile_rows = down, .tile_cols = threads / down, .threads = threads};
}

/// Threads along each of a slab's `width` runs, which are `run_length` long in all.
int slab_lanes(const TransposeShape& shape, const GpuTraits& gpu, int width,
               std::int64_t run_length) {
  const int thread_bytes = slab_depth(shape.element_bytes) * packet_bytes;
  const bool has_room = 512 * thread_bytes < gpu.shared_bytes_per_block;
  const int threads = width > 32 && shape.element_bytes > 1 && has_room ? 512 : 256;
  const int per_lane = thread_bytes / shape.element_bytes;
  return at_most(ceil_div(run_length, per_lane), std::max(2, threads / width));
}

/// The slab, and a word of padding after each `width` of its packets.
int slab_bytes(const TransposeShape& shape, int width, int packets) {
  return packets * packet_bytes + (packets / width + 1) * std::max(4, shape.element_bytes);
}

TransposePlan plan_deinterleave(const TransposeShape& shape, const GpuTraits& gpu) {
  const int length = packet_bytes / shape.element_bytes;
  const int depth = slab_depth(shape.element_bytes);
  const int width = static_cast<int>(shape.input_stride);
  const int halo = output_halo(shape);
  const int lanes = slab_lanes(shape, gpu, width, shape.rows + halo);
  // One more packet, since the slab may start inside one.
  const int packets = (lanes * depth + halo / length) * width + 1;
  const int threads = round_up(ceil_div(packets, depth), warp_threads);
  return {.kernel = TransposeKernel::deinterleave,
          .tile_rows = lanes * depth * length,
          .tile_cols = static_cast<int>(shape.cols),
          .halo = halo,
          .threads = threads,
          .slab_bytes = slab_bytes(shape, width, threads * depth)};
}

TransposePlan plan_interleave(const TransposeShape& shape, const GpuTraits& gpu) {
  const int length = packet_bytes / shape.element_bytes;
  const int width = static_cast<int>(shape.rows);
  const int halo = is_aligned(shape) ? 0 : sector_bytes / shape.element_bytes;
  const int lanes = slab_lanes(shape, gpu, width, shape.cols + halo);
  const int depth = slab_depth(shape.element_bytes);
  const int threads = round_up(lanes * width, warp_threads);
  return {.kernel = TransposeKernel::interleave,
          .tile_rows = width,
          .tile_cols = lanes * depth * length - halo,
          .halo = halo,
          .threads = threads,
          .slab_bytes = slab_bytes(shape, width, threads * depth + halo / length * width + 1)};
}

/// Going down whole columns of tiles writes the output in order, which DRAM likes best. But tiles
/// side by side share lines of a ragged input, and must meet while L2 still holds them.
std::int64_t band_of(const TransposeShape& shape, const GpuTraits& gpu, int tile_rows) {
  constexpr int tile_row_bytes = 256;
  constexpr int short_band = 32;
  const bool shares_lines = shape.input_alignment < tile_row_bytes;
  const bool fits_l2 = shape.rows * tile_row_bytes <= gpu.l2_bytes / 12;
  return shares_lines && !fits_l2 ? short_band : ceil_div(shape.rows, tile_rows) + 1;
}

TransposePlan plan_tiles(const TransposeShape& shape, const GpuTraits& gpu) {
  const int length = packet_bytes / shape.element_bytes;
  const bool aligned = is_aligned(shape);
  const int halo = output_halo(shape);
  const auto cols_of = [&](int lanes) { return (aligned ? lanes : lanes - 1) * length; };
  const auto lanes_used = [&](int lanes) { return ceil_div(shape.cols, cols_of(lanes)) * lanes; };
  const bool narrow = shape.element_bytes <= 2 && 4 * lanes_used(8) <= 3 * lanes_used(16);
  const TileLayout layout = tile_layout(shape.element_bytes, narrow, aligned && halo == 0);
  const int tile_rows = layout.run * length;
  return {.kernel = narrow ? TransposeKernel::narrow_tiles : TransposeKernel::tiles,
          .aligned = aligned,
          .tile_rows = tile_rows,
          .tile_cols = cols_of(layout.lanes),
          .halo = halo,
          .band = band_of(shape, gpu, tile_rows),
          .threads = layout.lanes * (tile_rows + halo) / layout.depth};
}

bool has_few_columns(const TransposeShape& shape) {
  if (shape.input_stride * shape.element_bytes < shortest_tile_row_bytes) return true;
  return !is_aligned(shape) && shape.input_stride < 40;
}

/// Tiles with a halo are slow until they are several deep, so slabs serve for longer there.
bool has_few_rows(const TransposeShape& shape) {
  const std::int64_t row_bytes = shape.rows * shape.element_bytes;
  if (shape.output_stride != shape.rows) return false;
  if (row_bytes < shortest_tile_row_bytes) return true;
  const int most_rows = shape.element_bytes == 1 ? 256 : std::min(128, 512 / shape.element_bytes);
  return shape.rows <= most_rows && output_halo(shape) > 0;
}

int row_alignment(const UntypedMatrix& matrix, std::int64_t batch_stride) {
  const auto strides =
      static_cast<std::uintptr_t>((matrix.rows > 1 ? matrix.stride : 0) | batch_stride);
  const std::uintptr_t bits =
      reinterpret_cast<std::uintptr_t>(matrix.data) | strides * matrix.element_bytes | 256;
  return static_cast<int>(bits & -bits);
}

/// While all of its threads fit on the GPU at once, a gather is one trip to memory.
bool is_one_trip(const TransposeShape& shape, const GpuTraits& gpu) {
  return shape.rows * shape.cols <= gpu.sm_count * gpu.threads_per_sm / shape.batch;
}

/// Fixed tiles waste lanes on a short, ragged side of small elements, and on the edges of each
/// matrix.
bool fills_fixed_tiles(const TransposeShape& shape) {
  const std::int64_t bytes = shape.rows * shape.cols * shape.element_bytes;
  if (shape.batch > 1 && (bytes < 128 << 10 || std::max(shape.rows, shape.cols) < 2048))
    return false;
  if (shape.element_bytes > 2) return true;
  const bool has_short_rows =
      !is_aligned(shape) && shape.cols >= 16 && shape.cols * shape.element_bytes < 300;
  const bool has_short_runs = output_halo(shape) > 0 && shape.rows >= 40 && shape.rows < 800;
  return !has_short_rows && !has_short_runs;
}

}  // namespace

std::optional<TransposeCall> as_transpose(const StridedCopy& copy, const GpuTraits& gpu) {
  const int size = copy.word_bytes;
  const CopyAxis& down = copy.axes[0];
  const CopyAxis& across = copy.axes[1];
  const CopyAxis members = copy.rank == 3 ? copy.axes[2] : CopyAxis{};
  if (copy.rank < 2 || copy.rank > 3 || size > 8 || down.output_stride != size ||
      across.input_stride != size || down.input_stride < across.size * size ||
      (copy.rank == 3 && members.input_stride < down.input_stride)) {
    return std::nullopt;
  }
  TransposeCall call{
      MatrixView(copy.input, Rows{down.size}, Cols{across.size}, Stride{down.input_stride / size}),
      MatrixView(copy.output, Rows{across.size}, Cols{down.size},
                 Stride{across.output_stride / size}),
      {members.size, members.input_stride / size, members.output_stride / size}};
  call.input.element_bytes = call.output.element_bytes = size;
  const TransposeShape shape = shape_of(call);
  // A block of the gather takes a part of one matrix.
  if (is_one_trip(shape, gpu) && (shape.batch == 1 || shape.rows * shape.cols >= 256)) return call;
  if (fills_fixed_tiles(shape) && plan_transpose(shape, gpu).kernel != TransposeKernel::gather)
    return call;
  return std::nullopt;
}

TransposeShape shape_of(const TransposeCall& call) {
  const auto& [input, output, batch] = call;
  const bool batched = batch.count > 1;
  return {input.rows,
          input.cols,
          input.stride,
          output.stride,
          batch.count,
          input.element_bytes,
          row_alignment(input, batched ? batch.input_stride : 0),
          row_alignment(output, batched ? batch.output_stride : 0)};
}

TransposePlan plan_transpose(const TransposeShape& shape, const GpuTraits& gpu) {
  if (is_one_trip(shape, gpu)) return plan_gather(shape);
  if (shape.rows < shape.input_stride && has_few_rows(shape)) return plan_interleave(shape, gpu);
  if (has_few_columns(shape)) return plan_deinterleave(shape, gpu);
  if (std::min(shape.rows, shape.cols) * shape.element_bytes < sector_bytes) {
    return plan_gather(shape);
  }
  return plan_tiles(shape, gpu);
}

}  // namespace headroom::kernels
