#pragma once

#include <limits>
#include <ostream>
#include <vector>

#include "headroom/gemm.hpp"
#include "kernels/cuda/gemm_reference.hpp"
#include "kernels/cuda/gpu_test.hpp"
#include "kernels/gemm/cuda/launch.hpp"
#include "kernels/gemm/workspace.hpp"

namespace headroom::test {

using kernels::GemmCall;
using kernels::GemmEngine;
using kernels::GemmInput;
using kernels::GemmPlan;
using kernels::GemmType;

inline constexpr std::array both_paths{GemmPath::best, GemmPath::mma_sync};

/// In elements: before a matrix's first 256-byte boundary, between its rows and between members.
struct Placement {
  int offset = 0;
  int padding = 0;
  int gap = 0;
  bool broadcast = false;
};

/// A variant's low bits say that A and B are transposed. To those, one of these is added.
enum Types { all_f16 = 0, all_bf16 = 4, f16_to_f32 = 8, bf16_to_f32 = 12, all_f32 = 16 };
inline constexpr int variants = 20;

struct Case {
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
  int variant = 0;
  float alpha = 1;
  float beta = 0;
  Placement a{};
  Placement b{};
  Placement c{};
  std::int64_t batch = 1;
  bool bias = false;
  std::size_t cap = std::numeric_limits<std::size_t>::max();
  DataSource data{};
};

inline std::ostream& operator<<(std::ostream& out, const Case& c) {
  out << c.batch << " of " << c.m << "x" << c.n << "x" << c.k << " variant " << c.variant
      << " alpha " << c.alpha << " beta " << c.beta << " bias " << c.bias << " cap " << c.cap
      << " data " << static_cast<int>(c.data.kind) << " placed";
  for (const Placement p : {c.a, c.b, c.c}) {
    out << " " << p.offset << "+" << p.padding << "+" << (p.broadcast ? -1 : p.gap);
  }
  return out;
}

/// Seeded operands in poisoned, guarded memory.
class Product {
 public:
  explicit Product(const Case& c) : case_(c) {
    const GemmType input = c.variant >= all_f32          ? GemmType::f32
                           : (c.variant & all_bf16) != 0 ? GemmType::bf16
                                                         : GemmType::f16;
    const GemmType output = c.variant >= f16_to_f32 ? GemmType::f32 : input;
    const auto operand = [&](std::int64_t vectors, bool k_major, Placement place) {
      return GemmInput{allocate(k_major ? vectors : c.k, k_major ? c.k : vectors, place, input),
                       k_major};
    };
    call_.c = {allocate(c.m, c.n, c.c, output), c.alpha, c.beta};
    call_.a = operand(c.m, (c.variant & 1) == 0, c.a);
    call_.b = operand(c.n, (c.variant & 2) != 0, c.b);
    call_.batch = c.batch;
    if (c.bias) call_.c.bias = allocate(1, c.n, {.offset = 1, .broadcast = true}, output).data;
    fill_operands(call_, c.data);
  }

  const GemmCall& call() const { return call_; }
  std::vector<std::byte> output() const { return buffers_[0].download(); }

  std::size_t workspace_bytes(GemmPath path = GemmPath::best) const {
    std::size_t bytes = 0;
    with_views(path, [&](auto a, auto b, auto c, const auto& options) {
      bytes = gemm_workspace_bytes(a, b, c, options);
    });
    return bytes;
  }

  void queue(Workspace workspace, cudaStream_t stream, GemmPath path = GemmPath::best) const {
    with_views(path, [&](auto a, auto b, auto c, const auto& options) {
      gemm(case_.alpha, a, b, case_.beta, c, workspace, stream, options);
    });
  }

  /// Calls `run` with a fresh C and a guarded workspace of just `bytes`, and checks all of them.
  template <class Run>
  void expect_right(std::size_t bytes, Run run) const {
    const GuardedBuffer<std::byte> workspace(static_cast<std::int64_t>(bytes));
    reset_output(call_);
    run(Workspace{workspace.data(), bytes});
    EXPECT_EQ(count_wrong_elements(call_), 0) << case_;
    EXPECT_TRUE(workspace.guards_intact() && buffers_[0].guards_intact()) << case_;
  }

  void expect_right_on_both_paths() const {
    for (const GemmPath path : both_paths) {
      SCOPED_TRACE(path == GemmPath::best ? "the best path" : "mma.sync");
      EXPECT_LE(workspace_bytes(path), case_.cap) << case_;
      expect_right(workspace_bytes(path), [&](Workspace space) { queue(space, nullptr, path); });
    }
  }

  void expect_right_with(const GemmPlan& plan) const {
    SCOPED_TRACE(name_of(plan));
    expect_right(workspace_layout(call_.shape(), plan).bytes,
                 [&](Workspace space) { launch_gemm(call_, plan, space.data, nullptr); });
  }

  /// The plans of every engine for this GPU as if it had `sm_count` SMs. With few, small products
  /// take several waves.
  std::vector<GemmPlan> plans(int sm_count = std::numeric_limits<int>::max()) const {
    kernels::GpuTraits gpu = kernels::current_gemm_traits();
    gpu.sm_count = std::min(gpu.sm_count, sm_count);
    gpu.clusters_of_four = std::min(gpu.sm_count / 4, gpu.clusters_of_four);
    std::vector<GemmPlan> plans = list_gemm_plans(call_.shape(), gpu, best_gemm_engine(gpu));
    gpu.has_fast_f64 = !gpu.has_fast_f64;
    const std::vector<GemmPlan> others = list_gemm_plans(call_.shape(), gpu, GemmEngine::mma_sync);
    plans.insert(plans.end(), others.begin(), others.end());
    return plans;
  }

  void expect_every_plan_right(int sm_count = std::numeric_limits<int>::max()) const {
    for (const GemmPlan& plan : plans(sm_count)) expect_right_with(plan);
  }

 private:
  kernels::GemmMatrix allocate(std::int64_t rows, std::int64_t cols, Placement place,
                               GemmType type) {
    const std::int64_t stride = cols + place.padding;
    const std::int64_t apart = place.broadcast || case_.batch == 1 ? 0 : rows * stride + place.gap;
    const std::int64_t span = (case_.batch - 1) * apart + (rows - 1) * stride + cols;
    const int size = kernels::bytes_of(type);
    buffers_.emplace_back(rows * cols == 0 ? 0 : span * size, place.offset * size);
    return {buffers_.back().data(), rows, cols, stride, apart, type};
  }

  template <class T>
  static MatrixView<T> view_of(const kernels::GemmMatrix& matrix) {
    return {static_cast<T*>(matrix.data), Rows{matrix.rows}, Cols{matrix.cols},
            Stride{matrix.stride}};
  }

  template <class Body>
  void with_views(GemmPath path, Body body) const {
    const auto as = [&]<class In, class Out>(In, Out) {
      const auto& [a, b, c, batch] = call_;
      GemmOptions<Out> options{.batch = {batch, a.batch_stride, b.batch_stride, c.batch_stride},
                               .workspace_cap = case_.cap,
                               .path = path};
      if (case_.bias) options.bias = VectorView(static_cast<const Out*>(c.bias), Length{c.cols});
      body(Operand(view_of<const In>(a), !a.k_major), Operand(view_of<const In>(b), b.k_major),
           view_of<Out>(c), options);
    };
    switch (case_.variant & ~3) {
      case all_f16:
        return as(__half{}, __half{});
      case all_bf16:
        return as(__nv_bfloat16{}, __nv_bfloat16{});
      case f16_to_f32:
        return as(__half{}, 0.0F);
      case bf16_to_f32:
        return as(__nv_bfloat16{}, 0.0F);
      default:
        return as(0.0F, 0.0F);
    }
  }

  Case case_;
  std::vector<GuardedBuffer<std::byte>> buffers_;
  GemmCall call_{};
};

}  // namespace headroom::test
