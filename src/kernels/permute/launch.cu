#include "kernels/integer_math.hpp"
#include "kernels/launch.cuh"
#include "kernels/permute/direct.cuh"
#include "kernels/permute/launch.hpp"
#include "kernels/permute/tiles.cuh"

namespace headroom::kernels {
namespace {

template <class Word>
void launch_as(const DirectPlan& plan, cudaStream_t stream) {
  const unsigned blocks = ceil_div(plan.words, static_cast<unsigned>(plan.depth * direct_threads));
  launch(permute_directly<Word>,
         {.grid = dim3(blocks), .block = dim3(direct_threads), .stream = stream}, plan);
}

template <class Word, bool ragged>
auto tile_kernel(const TilePlan& plan) {
  constexpr int depth = thread_tile_bytes / sizeof(Load<Word>);
  return is_deep(sizeof(Word), plan.step_count) ? permute_tiles<Word, ragged, depth>
                                                : permute_tiles<Word, ragged, depth / 2>;
}

template <class Word>
void launch_as(const TilePlan& plan, cudaStream_t stream) {
  launch(plan.ragged ? tile_kernel<Word, sizeof(Word) < 4>(plan) : tile_kernel<Word, false>(plan),
         {.grid = dim3(plan.blocks),
          .block = dim3(plan.threads),
          .shared_bytes = static_cast<std::size_t>(plan.shared_bytes),
          .stream = stream},
         plan);
}

template <class Plan>
void launch_plan(const Plan& plan, cudaStream_t stream) {
  switch (plan.word_bytes) {
    case 1:
      return launch_as<std::uint8_t>(plan, stream);
    case 2:
      return launch_as<std::uint16_t>(plan, stream);
    case 4:
      return launch_as<std::uint32_t>(plan, stream);
    case 8:
      return launch_as<std::uint64_t>(plan, stream);
    default:
      return launch_as<Packet>(plan, stream);
  }
}

}  // namespace

void launch_permute(const PermutePlan& plan, cudaStream_t stream) {
  std::visit([stream](const auto& chosen) { launch_plan(chosen, stream); }, plan);
}

}  // namespace headroom::kernels
