#pragma once

#include <cuda.h>

#include <cstdint>

#include "kernels/gemm/cuda/ptx.cuh"
#include "kernels/mbarrier.cuh"

// Hopper's clusters and TMA.
namespace headroom::kernels::ptx {

/// True in one lane of the warp, always the same one.
__device__ inline bool elect_one() {
  std::uint32_t elected = 0;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p; }"
               : "=r"(elected));
  return elected != 0;
}

template <int count>
__device__ void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(count));
}

template <int count>
__device__ void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(count));
}

/// A thread that has set up barriers calls this, and then `meet_cluster`.
__device__ inline void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

/// Waits for every thread of the cluster that has not exited, wherever in the code each one is.
__device__ inline void meet_cluster(int cluster_size) {
  if (cluster_size > 1) {  // NOLINT(bugprone-branch-clone): the asm differs.
    asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
  } else {
    asm volatile("barrier.sync 0;" ::: "memory");
  }
}

/// A barrier among the block's first `count` threads. A warp that does not wait only checks in.
template <int count>
__device__ void meet_first_threads(bool waits) {
  if (waits) {  // NOLINT(bugprone-branch-clone): the asm differs.
    asm volatile("bar.sync 1, %0;" ::"n"(count) : "memory");
  } else {
    asm volatile("bar.arrive 1, %0;" ::"n"(count) : "memory");
  }
}

/// `wait` for a whole warp. If ptxas thinks that lanes may part here, it keeps the addresses of the
/// wgmmas that follow out of uniform registers, which triples the instructions between them.
__device__ inline void wait_as_warp(SharedAddress barrier, std::uint32_t parity) {
  asm volatile(
      "{ .reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1;"
      "  vote.sync.all.pred p, p, 0xffffffff; @!p bra.uni again; }" ::"r"(barrier),
      "r"(parity)
      : "memory");
}

__device__ inline void arrive(SharedAddress barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

/// Arrives `count` times at the barrier's twin in the cluster's block `rank`.
__device__ inline void arrive_in_block(SharedAddress barrier, int rank, int count) {
  asm volatile(
      "{ .reg .b32 twin; mapa.shared::cluster.u32 twin, %0, %1;"
      "  mbarrier.arrive.shared::cluster.b64 _, [twin], %2; }" ::"r"(barrier),
      "r"(rank), "r"(count)
      : "memory");
}

__device__ inline void prefetch_map(const CUtensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

/// Loads the box whose corner is (row, col) and counts its bytes on `barrier`, in this block or in
/// those that `mask` names. Give it no cache hint: even evict_normal slows loads that blocks share.
__device__ inline void load_box(SharedAddress target, const CUtensorMap& map, int member, int row,
                                int col, SharedAddress barrier, int mask) {
  if (mask != 0) {
    asm volatile(
        "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
        ".multicast::cluster [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(target),
        "l"(&map), "r"(col), "r"(row), "r"(member), "r"(barrier),
        "h"(static_cast<std::uint16_t>(mask))
        : "memory");
  } else {
    asm volatile(
        "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%0], [%1, {%2, %3, %4}], [%5];" ::"r"(target),
        "l"(&map), "r"(col), "r"(row), "r"(member), "r"(barrier)
        : "memory");
  }
}

/// Each thread that wrote shared memory calls this before TMA reads it.
__device__ inline void fence_for_tma() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

__device__ inline void store_box(const CUtensorMap& map, int member, int row, int col,
                                 SharedAddress source) {
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];" ::"l"(&map),
      "r"(col), "r"(row), "r"(member), "r"(source)
      : "memory");
}

/// Waits until this thread's stores have read shared memory.
__device__ inline void wait_for_stores() {
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::: "memory");
}

__device__ inline void store_release(std::uint64_t* flag, std::uint64_t value) {
  asm volatile("st.release.gpu.global.u64 [%0], %1;" ::"l"(flag), "l"(value) : "memory");
}

__device__ inline std::uint64_t load_acquire(const std::uint64_t* flag) {
  std::uint64_t value = 0;
  asm volatile("ld.acquire.gpu.global.u64 %0, [%1];" : "=l"(value) : "l"(flag) : "memory");
  return value;
}

}  // namespace headroom::kernels::ptx
