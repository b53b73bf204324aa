#include <fmt/core.h>

#include <bit>

#include "backends/cuda/device_code/fma.hpp"
#include "backends/cuda/races/races.hpp"
#include "headroom/error.hpp"

namespace headroom::cuda {
namespace {

// Beyond this, a chain's rounding in f32 would hide a wrong answer.
constexpr std::int64_t most_steps = 1 << 20;

void require_at_most(std::int64_t value, std::int64_t most, const char* what) {
  if (value <= most) return;
  throw InputError(fmt::format("fma on a GPU takes at most {} {}, not {}", most, what, value));
}

}  // namespace

Race fma_race(const Problem& problem, cudaStream_t stream) {
  const Work work = checked_work(problem, {DType::f32, DType::f64});
  const DType type = *problem.dtype;
  require_at_most(problem.shape[1], most_fma_chains, "chains a thread");
  require_at_most(problem.shape[2], most_steps, "steps a chain");
  require_memory(problem, work.bytes() + work.written / size_of(type) * sizeof(double));

  // Each step flips the sign, so that one step too few is caught, and shrinks the value so slowly
  // that the last still depends on the first.
  const auto steps = static_cast<unsigned>(problem.shape[2]);
  const FmaJob job{.threads = problem.shape[0],
                   .chains = static_cast<int>(problem.shape[1]),
                   .steps = static_cast<int>(steps),
                   .scale = 0.5 / std::bit_ceil(steps) - 1,
                   .offset = 0.25};
  const Array input =
      filled_array(type, job.threads * job.chains, problem.fill, first_seed, stream);
  const Array output(type, input.count());

  Race::Candidate ours{.impl = impl::ours,
                       .work = work,
                       .verify = verifier(output, stream, fma_check(output, input, job, stream))};
  // Small blocks spread a few threads over more SMs; large ones start many threads sooner.
  for (const int block_threads : {128, 512}) {
    ours.variants.push_back(
        {fmt::format("fma_chains, {} threads a block", block_threads),
         [=] { launch_fma(job, input.elements(), output.elements(), block_threads, stream); }});
  }
  return {.candidates = {ours}};
}

}  // namespace headroom::cuda
