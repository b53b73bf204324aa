#include "kernels/permute/plan.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/permute/tile_layout.hpp"

namespace headroom::kernels {
namespace {

DirectPlan plan_direct(const StridedCopy& copy, int depth) {
  DirectPlan plan{copy.input, copy.output, copy.word_bytes, static_cast<unsigned>(copy.words()),
                  depth,      copy.rank};
  for (int i = 0; i < copy.rank; ++i) {
    const CopyAxis& axis = copy.axes[i];
    plan.levels[i] = {axis.input_stride, axis.output_stride, FastDivisor(axis.size)};
  }
  return plan;
}

}  // namespace

PermutePlan plan_permute(const StridedCopy& copy, const GpuTraits& gpu) {
  // While all of its threads fit on the GPU at once, the direct kernel is one trip to memory.
  if (copy.words() <= gpu.sm_count * gpu.threads_per_sm) return plan_direct(copy, 1);
  const CopyAxis& inner = copy.axes[0];
  const bool moves_lines =
      copy.word_bytes == packet_bytes && inner.input_stride == packet_bytes && inner.size >= 8;
  if (inner.output_stride == copy.word_bytes && !moves_lines) {
    GridOrder order{};
    std::iota(order.begin(), order.end(), 0);
    for (int tile_bytes = 24 << 10; tile_bytes >= 2 << 10; tile_bytes /= 2) {
      const TileBox box =
          cut_box(copy, {copy.word_bytes == 1 ? 128 : 256, tile_bytes, sector_bytes});
      const auto plan =
          lay_out_tile(copy, box, order, thread_tile_bytes / load_bytes(copy.word_bytes));
      if (plan && plan->shared_bytes <= gpu.shared_bytes_per_block) return *plan;
    }
  }
  return plan_direct(copy, most_direct_depth);
}

}  // namespace headroom::kernels
