#pragma once

#include <cstdint>

#include "headroom/gemv.hpp"
#include "kernels/gemv/cluster_sums.cuh"
#include "kernels/gemv/partial_sum.cuh"
#include "kernels/gemv/plan.hpp"
#include "kernels/gemv/sum_table.cuh"
#include "kernels/packet.cuh"

// From each thread's partial sums to y. Every sum is taken in an order that the plan fixes, never
// by atomics, so results repeat bit for bit.
//
// No load is in flight while this runs, and a 32 MiB product lasts only 15 us, so the host works
// out all that it can.
namespace headroom::kernels {

static_assert(partial_sums_in_workspace * sizeof(PartialSum) <= gemv_workspace_bytes);

/// The grid's x runs over the outputs and its y over the splits. Rows past those are collectors:
/// the GPU starts them last, so they wait only for blocks that are already running.
template <class T>
struct Reduction {
  T* y;
  std::int64_t y_stride;
  std::int64_t outputs;
  PartialSum* partial_sums;  ///< splits x outputs.
  std::uint64_t ready;
  Accumulator<T> alpha;
  Accumulator<T> beta;
  unsigned outputs_per_block;
  unsigned outputs_of_last_block;
  unsigned splits;
  Combine combine;
  SumTable table;
  SumTable collector_table;  ///< Its pitch, a power of two, is a collector's count of outputs.

  __device__ std::int64_t first_output() const {
    return static_cast<std::int64_t>(std::uint64_t{blockIdx.x} * outputs_per_block);
  }

  __device__ bool is_collector() const { return blockIdx.y >= splits; }

  /// None for a collector, which so passes through a kernel's main part. Its own code then comes
  /// last, where no other block has to jump over it into cold instructions.
  __device__ int outputs_of_block() const {
    if (is_collector()) return 0;
    return static_cast<int>(blockIdx.x + 1 == gridDim.x ? outputs_of_last_block
                                                        : outputs_per_block);
  }

  __device__ void store(std::int64_t output, Accumulator<T> sum) const {
    T* target = y + output * y_stride;
    Accumulator<T> value = alpha * sum;
    if (beta != 0) value += beta * static_cast<Accumulator<T>>(*target);
    *target = static_cast<T>(value);
  }
};

template <class T>
__device__ Accumulator<T> widen(T value) {
  return static_cast<Accumulator<T>>(value);
}

/// Waits for every split's sums of a few outputs, and stores their totals.
template <class T>
__device__ void collect(const Reduction<T>& reduction) {
  using Sum = Accumulator<T>;
  const SumTable table = reduction.collector_table;
  const int thread = static_cast<int>(threadIdx.x);
  const int outputs = static_cast<int>(reduction.outputs);
  const int splits = static_cast<int>(reduction.splits);
  const int first = static_cast<int>((blockIdx.y - splits) * gridDim.x + blockIdx.x) * table.pitch;
  const int width = min(outputs - first, table.pitch);
  const int column = thread & (table.pitch - 1);
  const int row = thread >> __popc(table.pitch - 1);
  Sum sum = 0;
#pragma unroll 1
  for (int split = column < width && row < table.height ? row * partial_sums_per_batch : splits;
       split < splits; split += table.height * partial_sums_per_batch) {
    sum += take_partial_sums<Sum>(reduction.partial_sums + (split * outputs + first + column),
                                  outputs, splits - split, reduction.ready);
  }
  if (table.height == 1) {
    if (thread < width) reduction.store(first + column, sum);
    return;
  }
  shared_array<Sum>()[thread] = sum;
  __syncthreads();
  sum_columns(shared_array<Sum>(), table, width,
              [&](int output, Sum total) { reduction.store(first + output, total); });
}

/// Every thread of a kernel that ends in `finish_block` calls this first.
template <class T>
__device__ void begin_block([[maybe_unused]] const Reduction<T>& reduction) {
#if __CUDA_ARCH__ >= 900
  if (reduction.combine == Combine::cluster) {
    ClusterSums<Accumulator<T>>::open(reduction.outputs_of_block());
  }
#endif
}

/// Every thread calls this once it has written its part of `table`, in shared memory. In a cluster,
/// room for every block's results follows the table.
template <class T>
__device__ void finish_block(const Reduction<T>& reduction, Accumulator<T>* table) {
  using Sum = Accumulator<T>;
#if __CUDA_ARCH__ >= 900
  if (reduction.combine == Combine::cluster) ClusterSums<Sum>::wait_until_open();
#endif
  __syncthreads();
  sum_columns(table, reduction.table, reduction.outputs_of_block(), [&](int column, Sum sum) {
    const std::int64_t output = reduction.first_output() + column;
    if (reduction.combine == Combine::collectors) {
      const int slot = static_cast<int>(blockIdx.y * reduction.outputs + output);
      return write_partial_sum(reduction.partial_sums + slot, PartialSum::of(sum, reduction.ready));
    }
#if __CUDA_ARCH__ >= 900
    if (reduction.combine == Combine::cluster) {
      Sum* slots = table + reduction.table.height * reduction.table.pitch + column;
      if (blockIdx.y != 0) {
        return ClusterSums<Sum>::send(slots + blockIdx.y * reduction.outputs_per_block, sum);
      }
      ClusterSums<Sum>::wait_until_full();
#pragma unroll
      for (unsigned block = 1; block < largest_cluster; ++block) {
        if (block < gridDim.y) sum += slots[block * reduction.outputs_per_block];
      }
    }
#endif
    reduction.store(output, sum);
  });
  if (reduction.is_collector()) collect(reduction);
}

}  // namespace headroom::kernels
