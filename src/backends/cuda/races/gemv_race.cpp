#include "backends/cuda/races/races.hpp"
#include "backends/cuda/yardsticks.hpp"
#include "headroom/gemv.hpp"

namespace headroom::cuda {
namespace {

template <class T>
Variant our_gemv(const GemvOperands& p, cudaStream_t stream) {
  const Array workspace(DType::u8, gemv_workspace_bytes);
  return {"headroom::gemv", [=] {
            const MatrixView a(p.a.data<T>(), Rows{p.rows}, Cols{p.cols});
            gemv<T>(1, Operand<T>(a, p.transposed), VectorView(p.x.data<T>(), Length{p.x.count()}),
                    0, VectorView(p.y.data<T>(), Length{p.y.count()}),
                    {workspace.data(), workspace.bytes()}, stream);
          }};
}

Variant ours(const GemvOperands& operands, cudaStream_t stream) {
  switch (operands.a.type()) {
    case DType::f16:
      return our_gemv<__half>(operands, stream);
    case DType::bf16:
      return our_gemv<__nv_bfloat16>(operands, stream);
    case DType::f64:
      return our_gemv<double>(operands, stream);
    default:
      return our_gemv<float>(operands, stream);
  }
}

}  // namespace

Race gemv_race(const Problem& problem, const RaceContext& context) {
  const Work work = checked_work(problem, {DType::f16, DType::bf16, DType::f32, DType::f64});
  const DType type = *problem.dtype;
  const bool transposed = problem.layout == Layout::t;
  const std::int64_t rows = problem.shape[0];
  const std::int64_t cols = problem.shape[1];
  const std::int64_t outputs = transposed ? cols : rows;
  const std::int64_t terms = transposed ? rows : cols;
  const Bytes vectors =
      Bytes{static_cast<double>(rows) + static_cast<double>(cols)} * size_of(type);
  require_memory(problem,
                 work.bytes() + vectors + Bytes{sizeof(double)} * static_cast<double>(outputs));

  cudaStream_t stream = context.stream;
  // The matrix's array runs on by the length of both vectors, for the yardstick to read.
  const GemvOperands operands{
      .a = filled_array(type, rows * cols + rows + cols, problem.fill, first_seed, stream),
      .x = filled_array(type, terms, problem.fill, second_seed, stream),
      .y = Array(type, outputs),
      .rows = rows,
      .cols = cols,
      .transposed = transposed};
  const Check check = vector_product_check(
      operands.y, StridedMatrix::of(operands.a.elements(), outputs, terms, transposed), operands.x,
      stream);

  Race race;
  race.candidates.push_back(
      {impl::ours, work, {ours(operands, stream)}, verifier(operands.y, stream, check)});
  add_cublas(race, problem, context, race.candidates.front(),
             [&](const Cublas& cublas) { return cublas.gemv(operands); });
  race.candidates.push_back(yardstick(work, operands.a, operands.y, stream));
  return race;
}

}  // namespace headroom::cuda
