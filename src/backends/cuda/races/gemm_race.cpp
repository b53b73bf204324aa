#include <fmt/core.h>

#include "backends/cuda/capabilities.hpp"
#include "backends/cuda/races/races.hpp"
#include "headroom/gemm.hpp"
#include "kernels/gemm/cuda/launch.hpp"
#include "kernels/gpu_traits.hpp"

namespace headroom::cuda {
namespace {

DType checked_accumulator(const Problem& problem) {
  const DType type = *problem.dtype;
  const DType accumulate = problem.accumulate.value_or(accumulator_of(type));
  if (accumulate == accumulator_of(type) || (type == DType::f16 && accumulate == DType::f16)) {
    return accumulate;
  }
  throw InputError(fmt::format("a gemm in {} cannot accumulate in {}; use --accumulate {}",
                               name_of(type), name_of(accumulate), name_of(accumulator_of(type))));
}

GemmOperands make_operands(const Problem& problem, DType accumulate, cudaStream_t stream) {
  const DType type = *problem.dtype;
  const std::int64_t batch = problem.batch;
  const std::int64_t m = problem.shape[0];
  const std::int64_t n = problem.shape[1];
  const std::int64_t k = problem.shape[2];
  return {.a = filled_array(type, batch * m * k, problem.fill, first_seed, stream),
          .b = filled_array(type, batch * k * n, problem.fill, second_seed, stream),
          .c = Array(type, batch * m * n),
          .m = m,
          .n = n,
          .k = k,
          .a_transposed = problem.layout == Layout::tn || problem.layout == Layout::tt,
          .b_transposed = problem.layout == Layout::nt || problem.layout == Layout::tt,
          .accumulate = accumulate,
          .batch = batch};
}

Check check_of(const GemmOperands& p, cudaStream_t stream) {
  return product_check(p.c, StridedMatrix::of(p.a.elements(), p.m, p.k, p.a_transposed),
                       StridedMatrix::of(p.b.elements(), p.k, p.n, p.b_transposed), p.accumulate,
                       stream);
}

/// Of an f32 product. Data that spans f32's range needs tf32 parts.
MathUnit math_unit_of(const kernels::GemmPlan& plan, Fill fill) {
  if (plan.engine == kernels::GemmEngine::direct) return MathUnit::tensor_fp64;
  if (plan.engine == kernels::GemmEngine::direct_fma) return MathUnit::fp32;
  return fill == Fill::wide ? MathUnit::split_tf32 : MathUnit::split_fp16;
}

template <class T>
Variant our_gemm(const Problem& problem, const GemmOperands& p, GemmPath path,
                 cudaStream_t stream) {
  const auto operand = [](const Array& array, std::int64_t size, std::int64_t stride,
                          bool is_transposed) {
    return Operand(MatrixView(array.data<T>(), Rows{size / stride}, Cols{stride}), is_transposed);
  };
  const Operand<T> a = operand(p.a, p.m * p.k, p.a_stride(), p.a_transposed);
  const Operand<T> b = operand(p.b, p.k * p.n, p.b_stride(), p.b_transposed);
  const MatrixView c(p.c.data<T>(), Rows{p.m}, Cols{p.n});
  const GemmOptions<T> options{.batch = {p.batch, p.m * p.k, p.k * p.n, p.m * p.n}, .path = path};
  const std::size_t workspace_bytes = gemm_workspace_bytes(a, b, c, options);
  const std::size_t operand_bytes = p.a.bytes() + p.b.bytes() + p.c.bytes();
  require_memory(problem, Bytes{static_cast<double>(operand_bytes + workspace_bytes)},
                 Bytes{static_cast<double>(operand_bytes)});
  const Array workspace(DType::u8, static_cast<std::int64_t>(workspace_bytes));
  const auto launch = [=, keep_alive = p] {
    gemm(1, a, b, 0, c, {workspace.data(), workspace.bytes()}, stream, options);
  };
  const kernels::GemmPlan plan = kernels::current_gemm_plan(
      kernels::checked_call(detail::gemm_arguments(1, a, b, 0, c, options)).shape(), path);
  return {kernels::name_of(plan), launch,
          Tiling{.rows = plan.transposed ? plan.tile_cols : plan.tile_rows,
                 .cols = plan.transposed ? plan.tile_rows : plan.tile_cols,
                 .blocks_per_sm = plan.blocks_per_sm,
                 .k_splits = plan.k_splits,
                 .balanced = plan.stream_k()},
          std::same_as<T, float> ? std::optional(math_unit_of(plan, problem.fill)) : std::nullopt};
}

std::optional<std::string> why_not_ours(DType type, DType accumulate, int capability) {
  if (type == DType::tf32 || type == DType::f64) return "it multiplies only f16, bf16 and f32";
  if (accumulate != DType::f32) return "it always accumulates in f32";
  if (capability < ampere_capability) return "it needs capability 8.0 or later";
  return std::nullopt;
}

}  // namespace

Race gemm_race(const Problem& problem, const RaceOptions& options, const RaceContext& context) {
  const int capability = kernels::current_gpu_traits().capability;
  const Work work =
      capability < ampere_capability
          ? checked_work(problem, {DType::f16, DType::f32, DType::f64})
          : checked_work(problem, {DType::f16, DType::bf16, DType::tf32, DType::f32, DType::f64});
  const DType type = *problem.dtype;
  const DType accumulate = checked_accumulator(problem);
  Bytes check_vectors;
  for (const std::int64_t size : problem.shape) {
    check_vectors += Bytes{2 * sizeof(double)} * static_cast<double>(size * problem.batch);
  }
  require_memory(problem, work.bytes() + check_vectors);

  cudaStream_t stream = context.stream;
  const GemmOperands operands = make_operands(problem, accumulate, stream);
  Race::Candidate common{.work = work,
                         .verify = verifier(operands.c, stream, check_of(operands, stream))};

  Race race;
  if (const auto reason = why_not_ours(type, accumulate, capability)) {
    race.notes.push_back(fmt::format("headroom::gemm is left out: {}.", *reason));
  } else {
    const auto ours = type == DType::f32   ? our_gemm<float>
                      : type == DType::f16 ? our_gemm<__half>
                                           : our_gemm<__nv_bfloat16>;
    const GemmPath path = options.force_mma_sync ? GemmPath::mma_sync : GemmPath::best;
    race.candidates.push_back(
        {impl::ours, work, {ours(problem, operands, path, stream)}, common.verify});
  }
  common.other_algorithms = [cublas = context.cublas, operands] {
    return cublas->gemm_algorithms(operands);
  };
  add_cublas(race, problem, context, common,
             [&](const Cublas& cublas) { return cublas.gemm(operands); });
  return race;
}

}  // namespace headroom::cuda
