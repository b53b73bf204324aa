#pragma once

#include <cstdint>

namespace headroom::kernels {

inline constexpr int warp_threads = 32;

/// What a planner may know of a GPU. Plain data, so that plans are tested on any machine.
struct GpuTraits {
  int capability = 0;  ///< 90 for 9.0.
  int sm_count = 0;
  int threads_per_sm = 0;
  int shared_bytes_per_block = 0;  ///< The most that a kernel can opt in to.
  int shared_bytes_per_sm = 0;
  std::int64_t l2_bytes = 0;
  /// Blocks, from Hopper on. A MIG slice or a green context may allow fewer; see `allows_cluster`.
  int largest_cluster = 8;
  bool has_fast_f64 = false;  ///< At half the rate of f32, and not a 32nd or less.
  /// That run at once if each block has an SM to itself; only `gemm` asks. A cluster's SMs must lie
  /// together, so some are left over.
  int clusters_of_four = 0;
  /// The peak; an H100's if the device does not say.
  double dram_bytes_per_second = 3.35e12;
};

/// Of the calling thread's current device. Throws UnavailableError. Only in builds with CUDA.
GpuTraits current_gpu_traits();

}  // namespace headroom::kernels
