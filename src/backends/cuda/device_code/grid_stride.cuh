#pragma once

#include <cstdint>

#include "kernels/integer_math.hpp"

// For the untimed kernels, which make inputs and check outputs.
namespace headroom::cuda {

__device__ inline std::int64_t first_index() {
  return std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ inline std::int64_t index_stride() { return std::int64_t{gridDim.x} * blockDim.x; }

/// Launches a kernel that visits [0, count) from `first_index` in steps of `index_stride`.
template <class... Parameters, class... Arguments>
void launch_over(std::int64_t count, cudaStream_t stream, void (*kernel)(Parameters...),
                 Arguments... arguments) {
  constexpr int block_threads = 256;
  constexpr std::int64_t most_blocks = 4096;
  const std::int64_t needed = kernels::ceil_div(count, block_threads);
  const auto blocks = static_cast<unsigned>(needed < most_blocks ? needed : most_blocks);
  kernel<<<blocks, block_threads, 0, stream>>>(arguments...);
}

/// SplitMix64, which can jump straight to any index.
__device__ inline std::uint64_t random_bits(std::uint64_t seed, std::int64_t index) {
  constexpr int seed_shift = 48;  // Past any index, so that two seeds share no values.
  std::uint64_t bits = ((seed << seed_shift) + index + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

}  // namespace headroom::cuda
