#include "backends/cuda/races/races.hpp"
#include "backends/cuda/yardsticks.hpp"
#include "headroom/transpose.hpp"

namespace headroom::cuda {

Race transpose_race(const Problem& problem, const RaceContext& context) {
  const Work work =
      checked_work(problem, {DType::u8, DType::f16, DType::bf16, DType::f32, DType::f64});
  require_memory(problem, work.bytes());
  const DType type = *problem.dtype;
  const std::int64_t rows = problem.shape[0];
  const std::int64_t cols = problem.shape[1];

  cudaStream_t stream = context.stream;
  const Array input = filled_array(type, rows * cols, problem.fill, first_seed, stream);
  const Array output(type, rows * cols);
  const auto ours = [=] {
    visit_as_words(input.elements(), [&]<class Word>(Word* words) {
      transpose(MatrixView(words, Rows{rows}, Cols{cols}),
                MatrixView(output.data<Word>(), Rows{cols}, Cols{rows}), stream);
    });
  };
  const Check check = transpose_check(output, rows, problem.fill, first_seed, stream);

  Race race;
  race.candidates.push_back(
      {impl::ours, work, {{"headroom::transpose", ours}}, verifier(output, stream, check)});
  add_cublas(race, problem, context, race.candidates.front(),
             [&](const Cublas& cublas) { return cublas.transpose(input, output, rows, cols); });
  race.candidates.push_back(yardstick(work, input, output, stream));
  return race;
}

}  // namespace headroom::cuda
