#include "headroom/gemv.hpp"

#include <algorithm>
#include <bit>

#include "kernels/checks.hpp"
#include "kernels/gemv/column_sums.cuh"
#include "kernels/gemv/launch.hpp"
#include "kernels/gemv/row_dots.cuh"
#include "kernels/gemv/slab_dots.cuh"
#include "kernels/gemv/slab_sums.cuh"
#include "kernels/integer_math.hpp"
#include "kernels/launch.cuh"
#include "kernels/ready_flag.hpp"

namespace headroom {
namespace kernels {
namespace {

/// Turns a plan into one kernel's arguments. Each launch says whether the GPU could take the plan.
template <class T>
class Launcher {
 public:
  Launcher(const GemvCall<T>& call, const GemvPlan& plan, cudaStream_t stream)
      : call_(call), a_(call.a.stored), plan_(plan), stream_(stream) {}

  bool launch_row_dots() const {
    const std::int64_t loads = plan_.access == Access::elements ? a_.cols : a_.cols / length;
    const SumTable table = sum_table(ceil_div(plan_.lanes, warp_threads), plan_.outputs_per_block);
    const RowDots<T> args{
        .a = a_.data,
        .x = call_.x.data,
        .stride = a_.stride,
        .cols = a_.cols,
        .x_stride = call_.x.stride,
        .lanes = FastDivisor(plan_.lanes),
        .groups = plan_.groups,
        .share = static_cast<unsigned>(round_up(ceil_div(loads, plan_.splits), warp_threads)),
        .reduction = reduction(table),
    };
    const bool one_row = plan_.rows_per_group == 1;
    switch (plan_.access) {
      case Access::aligned:
        return run(one_row ? row_dots<T, true, 1, 4> : row_dots<T, true, 4, 1>, args, table);
      case Access::skewed:
        return run(row_dots<T, false, 1, 4>, args, table);
      default:
        return run(one_row ? row_dots_by_element<T, 1, 16> : row_dots_by_element<T, 4, 4>, args,
                   table);
    }
  }

  bool launch_slab_dots() const {
    const int cols = static_cast<int>(a_.cols);
    const SlabDots<T> args{
        .a = a_.data,
        .x = call_.x.data,
        .x_stride = call_.x.stride,
        .stride = static_cast<int>(a_.stride),
        .cols = cols,
        .share = round_up(ceil_div(cols, plan_.groups), 4),
        .slab_packets = static_cast<int>(ceil_div(plan_.outputs_per_block * a_.stride, length) + 1),
        .lanes = FastDivisor(plan_.lanes),
        .reduction = reduction(sum_table(plan_.groups, plan_.outputs_per_block)),
    };
    const int rows = plan_.rows_per_group;
    return run(rows == 1   ? slab_dots<T, 1>
               : rows == 4 ? slab_dots<T, 4>
                           : slab_dots<T, 8>,
               args, plan_.groups == 1 ? SumTable{} : args.reduction.table,
               args.slab_packets * packet_bytes + cols * sizeof(Sum));
  }

  bool launch_column_sums() const {
    const int walkers = plan_.groups * plan_.splits;
    const SumTable table = stores_sums_directly() ? SumTable{} : strip_table();
    const ColumnSums<T> args = descent(a_.rows, walkers, walkers, table);
    switch (plan_.access) {
      case Access::aligned:
        // With few rows y is much of the traffic, and stays in L2 if A leaves first. The shallow
        // kernel also fits more threads on an SM.
        return run(plan_.depth == 4 ? column_sums<T, true, 4, Reuse::none>
                                    : column_sums<T, true, 8, Reuse::nearby>,
                   args, table);
      case Access::skewed:
        return run(column_sums<T, false, 8, Reuse::nearby>, args, table);
      default:
        return run(column_sums_by_element<T>, args, table);
    }
  }

  bool launch_slab_sums() const {
    const int stride = static_cast<int>(a_.stride);
    const int block_rows = plan_.lanes * length / stride;
    const SumTable table = sum_table(block_rows, stride);
    const SlabSums<T> args{descent((end() - a_.data) / length, plan_.lanes * plan_.splits,
                                   block_rows * plan_.splits, table),
                           FastDivisor(stride)};
    if constexpr (sizeof(T) == 2) {
      if (stride < length - 1) return run(slab_sums<T, 4>, args, table);
    }
    if constexpr (sizeof(T) < 8) return run(slab_sums<T, 2>, args, table);
    return false;
  }

 private:
  using Sum = Accumulator<T>;
  static constexpr int length = packet_length<T>;

  const T* end() const { return a_.data + (a_.rows - 1) * a_.stride + a_.cols; }

  int threads() const { return round_up(plan_.lanes * plan_.groups, warp_threads); }

  bool stores_sums_directly() const {
    const bool y_suits = plan_.access == Access::elements ||
                         (plan_.access == Access::aligned && misalignment(call_.y.data) == 0);
    return plan_.groups * plan_.splits == 1 && call_.beta == 0 && call_.y.stride == 1 && y_suits;
  }

  /// A team is large enough to read its column in one batch, if every column can have such a team.
  SumTable sum_table(int height, int pitch) const {
    const int width = std::min(pitch, plan_.outputs_per_block);
    const unsigned team =
        std::min(std::bit_ceil<unsigned>(ceil_div(height, sums_per_batch)),
                 std::bit_floor<unsigned>(std::clamp(threads() / width, 1, warp_threads)));
    return {height, pitch, std::countr_zero(warp_threads / team)};
  }

  /// Rows that are an odd number of packets apart keep a team's members in different banks.
  SumTable strip_table() const {
    constexpr int bank_cells_log2 = sizeof(Sum) == 4 ? 5 : 4;
    const bool is_padded = plan_.access == Access::skewed;
    const int columns = plan_.lanes * length;
    const int cells = columns + (is_padded ? columns >> bank_cells_log2 : 0);
    SumTable table =
        sum_table(plan_.groups, round_up(cells, packet_length<Sum>) | packet_length<Sum>);
    if (is_padded) table.padding_log2 = bank_cells_log2;
    return table;
  }

  /// As many threads share an output as can read its partial sums in one batch.
  SumTable collector_table() const {
    const int height = std::min(threads(), ceil_div(plan_.splits, partial_sums_per_batch));
    return sum_table(height, static_cast<int>(std::bit_floor<unsigned>(threads() / height)));
  }

  Reduction<T> reduction(SumTable table) const {
    const auto per_block = static_cast<unsigned>(plan_.outputs_per_block);
    return {.y = call_.y.data,
            .y_stride = call_.y.stride,
            .outputs = call_.y.length,
            .partial_sums = static_cast<PartialSum*>(call_.workspace.data),
            .ready = fresh_ready_flag(),
            .alpha = call_.alpha,
            .beta = call_.beta,
            .outputs_per_block = per_block,
            .outputs_of_last_block = static_cast<unsigned>((call_.y.length - 1) % per_block + 1),
            .splits = static_cast<unsigned>(plan_.splits),
            .combine = plan_.combine,
            .table = table,
            .collector_table = collector_table()};
  }

  /// `walkers` share `steps`, and each moves down `row_step` rows at a step.
  ColumnSums<T> descent(std::int64_t steps, int walkers, int row_step, SumTable table) const {
    const std::int64_t most = std::max<std::int64_t>(1, ceil_div(steps, walkers));
    return {.a = {a_.data, end()},
            .x = call_.x.data,
            .stride = a_.stride,
            .x_stride = call_.x.stride,
            .a_step = row_step * a_.stride,
            .x_step = row_step * call_.x.stride,
            .steps = static_cast<int>(steps / walkers),
            .longer = static_cast<int>(steps % walkers),
            .batch = static_cast<int>(ceil_div(most, ceil_div(most, plan_.depth))),
            .groups = plan_.groups,
            .lanes = FastDivisor(plan_.lanes),
            .reduction = reduction(table)};
  }

  template <class Arguments>
  bool run(void (*kernel)(Arguments), const Arguments& args, SumTable table,
           std::size_t other_bytes = 0) const {
    const std::int64_t across = ceil_div(call_.y.length, plan_.outputs_per_block);
    LaunchConfig config{
        .grid = dim3(across, plan_.splits), .block = dim3(threads()), .stream = stream_};
    int sums = table.height * table.pitch;
    if (plan_.combine == Combine::cluster) {
      config.cluster_height = plan_.splits;
      sums += plan_.splits * plan_.outputs_per_block;
    } else if (plan_.combine == Combine::collectors) {
      config.grid.y += ceil_div(call_.y.length, collector_table().pitch * across);
      sums = std::max(sums, threads());
    }
    config.shared_bytes = other_bytes + sums * sizeof(Sum);
    if (!allows_cluster(kernel, config)) return false;
    launch(kernel, config, args);
    return true;
  }

  const GemvCall<T>& call_;
  MatrixView<const T> a_;
  const GemvPlan& plan_;
  cudaStream_t stream_;
};

}  // namespace

template <class T>
GemvShape shape_of(const GemvCall<T>& call) {
  const MatrixView<const T> a = call.a.stored;
  return {.rows = a.rows,
          .cols = a.cols,
          .stride = a.stride,
          .element_bytes = sizeof(T),
          .transposed = call.a.is_transposed,
          .a_starts_aligned = misalignment(a.data) == 0,
          .x_starts_aligned = misalignment(call.x.data) == 0,
          .x_is_contiguous = call.x.stride == 1};
}

template <class T>
bool launch_gemv(const GemvCall<T>& call, const GemvPlan& plan, cudaStream_t stream) {
  const Launcher<T> launcher(call, plan, stream);
  switch (plan.kernel) {
    case GemvKernel::row_dots:
      return launcher.launch_row_dots();
    case GemvKernel::slab_dots:
      return launcher.launch_slab_dots();
    case GemvKernel::column_sums:
      return launcher.launch_column_sums();
    default:
      return launcher.launch_slab_sums();
  }
}

}  // namespace kernels

template <GemvElement T>
void gemv(Accumulator<T> alpha, std::type_identity_t<Operand<T>> a,
          std::type_identity_t<VectorView<const T>> x, Accumulator<T> beta, VectorView<T> y,
          Workspace workspace, cudaStream_t stream) {
  const UntypedMatrix matrix = a.stored;
  const UntypedMatrix input = kernels::as_column(x);
  const UntypedMatrix output = kernels::as_column(y);
  kernels::check_gemv(matrix, a.is_transposed, input, output);
  if (a.rows() == 0 || a.cols() == 0) return;
  kernels::check_workspace("gemv", workspace, gemv_workspace_bytes, {matrix, input, output});
  if (a.stored.cols == 1 && a.stored.stride == 1) {  // One column with no gaps is also one row.
    a = {MatrixView<const T>(a.stored.data, Rows{1}, Cols{a.stored.rows}), !a.is_transposed};
  }
  const kernels::GemvCall<T> call{alpha, a, x, beta, y, workspace};
  kernels::GpuTraits gpu = kernels::current_gpu_traits();
  while (!kernels::launch_gemv(call, kernels::plan_gemv(kernels::shape_of(call), gpu), stream)) {
    gpu.largest_cluster /= 2;
  }
}

#define HEADROOM_INSTANTIATE_GEMV(T)                                                     \
  template void gemv<T>(Accumulator<T>, Operand<T>, VectorView<const T>, Accumulator<T>, \
                        VectorView<T>, Workspace, cudaStream_t);                         \
  template kernels::GemvShape kernels::shape_of<T>(const GemvCall<T>&);                  \
  template bool kernels::launch_gemv<T>(const GemvCall<T>&, const GemvPlan&, cudaStream_t)

HEADROOM_INSTANTIATE_GEMV(float);
HEADROOM_INSTANTIATE_GEMV(double);
HEADROOM_INSTANTIATE_GEMV(__half);
HEADROOM_INSTANTIATE_GEMV(__nv_bfloat16);

}  // namespace headroom
