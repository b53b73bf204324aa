#include "headroom/gemm.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <tuple>

#include "kernels/checks.hpp"
#include "kernels/cuda_error.hpp"
#include "kernels/gemm/cuda/stages.hpp"

namespace headroom {
namespace kernels {
namespace {

/// TMA's coordinates are 32-bit, and a cluster's tiles can reach past the edge.
constexpr std::int64_t largest_size = (std::int64_t{1} << 31) - 1024;

int current_device() {
  int device = 0;
  check_cuda(cudaGetDevice(&device), "find the current device");
  return device;
}

void move_on(GemmMatrix& matrix, std::int64_t elements) {
  matrix.data = static_cast<std::byte*>(matrix.data) + elements * bytes_of(matrix.type);
}

/// Narrows a matrix to `size` of its rows or columns, from `first`.
void narrow(GemmMatrix& matrix, bool rows, std::int64_t first, std::int64_t size) {
  move_on(matrix, rows ? first * matrix.stride : first);
  (rows ? matrix.rows : matrix.cols) = size;
}

GemmCall panel_of(GemmCall call, GemmAxis axis, std::int64_t first, std::int64_t size) {
  auto& [a, b, c, batch] = call;
  if (axis == GemmAxis::batch) {
    batch = size;
    for (GemmMatrix* matrix : std::initializer_list<GemmMatrix*>{&a, &b, &c}) {
      move_on(*matrix, first * matrix->batch_stride);
      if (size == 1) matrix->batch_stride = 0;
    }
  } else if (axis == GemmAxis::k) {
    narrow(a, !a.k_major, first, size);
    narrow(b, !b.k_major, first, size);
    if (first > 0) c = {static_cast<GemmMatrix>(c), c.alpha, 1};
  } else {
    GemmInput& input = axis == GemmAxis::m ? a : b;
    narrow(input, input.k_major, first, size);
    narrow(c, axis == GemmAxis::m, first, size);
    if (axis == GemmAxis::n && c.bias != nullptr) {
      c.bias = static_cast<const std::byte*>(c.bias) + first * bytes_of(c.type);
    }
  }
  return call;
}

/// Calls `visit(panel, plan)` in order. Without a cap there is nearly always just one.
template <class Visit>
void for_each_panel(const GemmCall& call, const detail::GemmArguments& options, Visit visit) {
  const GemmShape shape = call.shape();
  const GemmPlan plan = current_gemm_plan(shape, options.path, options.workspace_cap);
  if (plan.halved == GemmAxis::none) return visit(call, plan);
  const std::int64_t size = std::array{shape.batch, shape.m, shape.n, shape.k}.at(
      static_cast<std::size_t>(plan.halved) - 1);
  const std::int64_t first = first_panel(size, plan.halved);
  for_each_panel(panel_of(call, plan.halved, 0, first), options, visit);
  for_each_panel(panel_of(call, plan.halved, first, size - first), options, visit);
}

std::size_t workspace_bytes(const GemmCall& call, const detail::GemmArguments& options) {
  std::size_t most = 0;
  for_each_panel(call, options, [&](const GemmCall& panel, const GemmPlan& plan) {
    most = std::max(most, workspace_layout(panel.shape(), plan).bytes);
  });
  return most;
}

bool has_no_output(const GemmCall& call) {
  return call.batch == 0 || call.c.rows == 0 || call.c.cols == 0;
}

}  // namespace

int GemmMatrix::alignment() const {
  const auto address = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(data) % 16);
  const std::int64_t strides = ((rows == 1 ? 0 : stride) | batch_stride) * bytes_of(type);
  return static_cast<int>(std::gcd(strides | address, line_bytes));
}

GemmShape GemmCall::shape() const {
  const auto layout = [&](const GemmInput& input) {
    return InputLayout{input.k_major, input.alignment(), batch > 1 && input.batch_stride == 0};
  };
  const GemmMode mode = a.type == GemmType::f32   ? GemmMode::single
                        : c.type == GemmType::f32 ? GemmMode::half_to_single
                                                  : GemmMode::half;
  return {c.rows, c.cols, a.depth(), layout(a), layout(b), batch, mode, c.is_whole_vectors()};
}

GemmCall checked_call(const detail::GemmArguments& args) {
  check_gemm(args.a, args.a_is_transposed, args.b, args.b_is_transposed, args.c, args.batch,
             args.bias);
  const auto matrix = [&](const UntypedMatrix& view, std::int64_t batch_stride, GemmType type) {
    return GemmMatrix{const_cast<void*>(view.data),
                      view.rows,
                      view.cols,
                      view.stride,
                      args.batch.count > 1 ? batch_stride : 0,
                      type};
  };
  const GemmCall call{{matrix(args.a, args.batch.a_stride, args.input_type), !args.a_is_transposed},
                      {matrix(args.b, args.batch.b_stride, args.input_type), args.b_is_transposed},
                      {matrix(args.c, args.batch.c_stride, args.output_type), args.alpha, args.beta,
                       args.bias ? args.bias->data : nullptr},
                      args.batch.count};
  if (args.bias && args.bias->stride != 1) {
    throw InputError("headroom::gemm: the bias has stride " + std::to_string(args.bias->stride) +
                     "; its elements must lie side by side");
  }
  for (const std::int64_t size : {call.c.rows, call.c.cols, call.a.depth()}) {
    if (size <= largest_size) continue;
    throw InputError("headroom::gemm: one of m, n and k is " + std::to_string(size) +
                     " and the most is " + std::to_string(largest_size) + "; multiply it in parts");
  }
  return call;
}

GpuTraits current_gemm_traits() {
  thread_local std::map<int, GpuTraits> remembered;
  const int device = current_device();
  if (const auto known = remembered.find(device); known != remembered.end()) return known->second;

  GpuTraits gpu = current_gpu_traits();
  if (best_gemm_engine(gpu) == GemmEngine::wgmma)
    gpu.clusters_of_four = resident_clusters_of_four();
  return remembered[device] = gpu;
}

GemmPlan current_gemm_plan(const GemmShape& shape, GemmPath path, std::size_t workspace_cap) {
  // Planning takes longer than a small product does, and programs repeat a few shapes.
  constexpr std::size_t most_remembered = 1024;
  thread_local std::map<std::tuple<int, GemmPath, std::size_t, GemmShape>, GemmPlan> remembered;
  const std::tuple key{current_device(), path, workspace_cap, shape};
  if (const auto known = remembered.find(key); known != remembered.end()) return known->second;

  const GpuTraits gpu = current_gemm_traits();
  const GemmEngine best = best_gemm_engine(gpu);
  const GemmPlan plan = plan_gemm(
      shape, gpu, path == GemmPath::mma_sync ? GemmEngine::mma_sync : best, workspace_cap);
  if (remembered.size() == most_remembered) remembered.clear();
  remembered.emplace(key, plan);
  return plan;
}

void launch_gemm(GemmCall call, const GemmPlan& plan, void* workspace, cudaStream_t stream) {
  const GemmShape shape = call.shape();
  const WorkspaceLayout layout = workspace_layout(shape, plan);
  const bool single = shape.mode == GemmMode::single;
  auto* const bytes = static_cast<std::byte*>(workspace);
  Scratch scratch{.partial_sums = workspace};
  Multiply* multiply = plan.engine == GemmEngine::wgmma ? launch_wgmma : launch_mma_sync;
  if (plan.is_direct()) {
    multiply = single ? launch_direct_single : launch_direct_half;
  } else if (single) {
    const GemmCall parts = launch_split(call, layout, bytes, scratch, stream);
    // Only one of this kernel and the next will multiply.
    launch_direct_single(call, shape, fallback_plan(shape, current_gpu_traits(), plan), scratch,
                         stream);
    call = parts;
  } else {
    call = launch_repack(call, layout, bytes, stream);
  }
  multiply(call, shape, plan, scratch, stream);
  if (plan.k_splits > 1) launch_sum_splits(call.c, call.batch, workspace, plan.k_splits, stream);
}

}  // namespace kernels

std::size_t detail::gemm_workspace_bytes(const GemmArguments& arguments) {
  const kernels::GemmCall call = kernels::checked_call(arguments);
  if (kernels::has_no_output(call) || call.a.depth() == 0) return 0;
  return kernels::workspace_bytes(call, arguments);
}

void detail::gemm(const GemmArguments& arguments, Workspace workspace, cudaStream_t stream) {
  using namespace kernels;
  GemmCall call = checked_call(arguments);
  if (kernels::has_no_output(call)) return;
  if (call.a.depth() == 0 || call.c.alpha == 0) {
    call.c.alpha = 0;
    return launch_sum_splits(call.c, call.batch, nullptr, 0, stream);
  }
  const auto& [count, a_stride, b_stride, c_stride] = arguments.batch;
  check_workspace(
      "gemm", workspace, workspace_bytes(call, arguments),
      {batch_as_rows(arguments.a, count, a_stride), batch_as_rows(arguments.b, count, b_stride),
       batch_as_rows(arguments.c, count, c_stride), arguments.bias.value_or(arguments.c)});
  for_each_panel(call, arguments, [&](const GemmCall& panel, const GemmPlan& plan) {
    launch_gemm(panel, plan, workspace.data, stream);
  });
}

}  // namespace headroom
