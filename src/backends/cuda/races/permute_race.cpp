#include "backends/cuda/races/races.hpp"
#include "backends/cuda/yardsticks.hpp"
#include "headroom/permute.hpp"
#include "headroom/transpose.hpp"

namespace headroom::cuda {
namespace {

Variant our_transpose(const Problem& problem, const Array& input, const Array& output,
                      cudaStream_t stream) {
  const std::int64_t rows = problem.shape[0];
  const std::int64_t cols = problem.shape[1];
  const Batch batch{problem.batch, rows * cols, rows * cols};
  return {"headroom::transpose", [=] {
            visit_as_words(input.elements(), [&]<class Word>(Word* words) {
              transpose(MatrixView(words, Rows{rows}, Cols{cols}),
                        MatrixView(output.data<Word>(), Rows{cols}, Cols{rows}), batch, stream);
            });
          }};
}

Variant our_permute(const Problem& problem, const Array& input, const Array& output,
                    cudaStream_t stream) {
  const auto packed = [](const Array& array, const Shape& shape) {
    return UntypedTensor{array.data(), shape, packed_strides(shape), size_of(array.type())};
  };
  return {"headroom::permute",
          [from = packed(input, problem.shape),
           to = packed(output, Permutation(problem).output_shape()), order = PerAxis(problem.order),
           stream, kept = std::pair(input, output)] { permute(from, to, order, stream); }};
}

}  // namespace

Race permute_race(const Problem& problem, const RaceContext& context) {
  const Work work =
      checked_work(problem, {DType::u8, DType::f16, DType::bf16, DType::f32, DType::f64});
  require_memory(problem, work.bytes());
  const DType type = *problem.dtype;
  const Permutation permutation(problem);
  const bool is_transpose = problem.op == Op::transpose;

  cudaStream_t stream = context.stream;
  const Array input = filled_array(type, permutation.count, problem.fill, first_seed, stream);
  const Array output(type, permutation.count);
  const Variant ours = (is_transpose ? our_transpose : our_permute)(problem, input, output, stream);
  const Check check = permutation_check(output, permutation, problem.fill, first_seed, stream);

  Race race;
  race.candidates.push_back({impl::ours, work, {ours}, verifier(output, stream, check)});
  if (is_transpose && problem.batch == 1) {
    add_cublas(race, problem, context, race.candidates.front(), [&](const Cublas& cublas) {
      return cublas.transpose(input, output, problem.shape[0], problem.shape[1]);
    });
  }
  race.candidates.push_back(yardstick(work, input, output, stream));
  return race;
}

}  // namespace headroom::cuda
