#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/gemm/plan.hpp"

// What a plan keeps in the workspace. Every size and offset is a multiple of 256 bytes.
namespace headroom::kernels {

/// The most that split-k or stream-k ever takes.
inline constexpr std::size_t most_partial_sum_bytes = std::size_t{64} << 20;

/// A block of the splitting kernel takes this much of k, of this many vectors.
inline constexpr int split_chunk = 128;
inline constexpr int split_block_vectors = 64;

/// Where the copy of A or B lies: an aligned one of 16-bit elements, or the parts of f32 ones.
struct InputCopy {
  std::size_t at = 0;
  std::int64_t stride = 0;  ///< In 16-bit elements; zero if there is no copy.
  // Only for f32. The arrays have an entry for each vector, which the last has for each chunk.
  std::int64_t padded_vectors = 0;  ///< Of one member.
  std::size_t scales_at = 0;
  std::size_t largest_at = 0;
  std::size_t ranges_at = 0;
};

/// The partial sums come first.
struct WorkspaceLayout {
  InputCopy a{};
  InputCopy b{};
  std::size_t split_state_at = 0;
  std::size_t bytes = 0;
};

std::size_t partial_sum_bytes(const GemmShape& shape, const GemmPlan& plan);
WorkspaceLayout workspace_layout(const GemmShape& shape, const GemmPlan& plan);

}  // namespace headroom::kernels
