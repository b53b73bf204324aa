#include "kernels/permute/plan.hpp"

#include <algorithm>
#include <limits>
#include <optional>
#include <vector>

#include "kernels/permute/tile_cost.hpp"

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

struct Option {
  TileBox box;
  OrderedCost memory;
};

/// Boxes of several sizes and proportions, the cheapest first.
std::vector<Option> list_options(const StridedCopy& copy, const GpuTraits& gpu) {
  std::vector<Option> options;
  options.reserve(32);
  const auto add = [&](const TileBox& box) {
    const auto is_same = [&](const Option& other) {
      return other.box.bytes == box.bytes && other.box.sizes == box.sizes &&
             other.box.halo == box.halo && other.box.has_lead == box.has_lead;
    };
    if (std::ranges::none_of(options, is_same))
      options.push_back({box, memory_cost(copy, box, gpu)});
  };
  const int shortest_row = 32 * std::clamp(copy.word_bytes, 2, 4);
  for (const int tile_bytes : {8 << 10, 16 << 10, 24 << 10, 32 << 10, 48 << 10}) {
    for (int row_bytes = shortest_row; row_bytes <= 4 * shortest_row; row_bytes *= 2) {
      BoxRequest request{row_bytes, tile_bytes, sector_bytes, Overlap::none};
      const TileBox plain = cut_box(copy, request);
      add(plain);
      if (output_alignment(copy, plain.run_rank - 1) >= sector_bytes) continue;
      for (const Overlap overlap : {Overlap::halo, Overlap::lead}) {
        request.overlap = overlap;
        add(cut_box(copy, request));
      }
    }
  }
  std::ranges::sort(options, {}, [](const Option& option) { return option.memory.cost; });
  return options;
}

std::optional<TilePlan> plan_tiles(const StridedCopy& copy, const GpuTraits& gpu) {
  const int most_steps = thread_tile_bytes / load_bytes(copy.word_bytes);
  const std::vector<Option> options = list_options(copy, gpu);
  const Option* best = nullptr;
  TileSharing best_sharing;
  double least = std::numeric_limits<double>::infinity();
  for (const Option& option : options) {
    if (option.memory.cost >= least) break;
    if (shared_bytes_at_most(copy, option.box) > gpu.shared_bytes_per_block) continue;
    const TileAxes axes(copy, option.box);
    for (const int depth : {most_steps / 2, most_steps}) {
      const std::optional<TileSharing> sharing = share_tile(copy, option.box, axes, depth);
      const double cost =
          sharing ? option.memory.cost + block_cost(copy, option.box, *sharing, gpu) : least;
      if (cost >= least) continue;
      least = cost;
      best = &option;
      best_sharing = *sharing;
    }
  }
  if (best == nullptr) return std::nullopt;
  return lay_out_tile(copy, best->box, best_sharing, best->memory.order);
}

/// Planning takes longer than a launch, and programs repeat their shapes, so each thread keeps its
/// latest plans.
std::optional<TilePlan> recall_or_plan_tiles(const StridedCopy& copy, const GpuTraits& gpu) {
  constexpr std::size_t most_plans = 64;
  using Key = std::array<std::int64_t, 8>;
  struct Known {
    Key key;
    StridedCopy copy;
    std::optional<TilePlan> plan;
  };
  thread_local std::vector<Known> known;
  thread_local std::size_t oldest = 0;

  // All else that a plan depends on.
  const Key key{reinterpret_cast<std::intptr_t>(copy.input) % chunk_bytes,
                reinterpret_cast<std::intptr_t>(copy.output) % chunk_bytes,
                copy.word_bytes,
                gpu.sm_count,
                gpu.threads_per_sm,
                gpu.shared_bytes_per_block,
                gpu.shared_bytes_per_sm,
                gpu.l2_bytes};
  auto match = std::ranges::find_if(known, [&](const Known& other) {
    return std::ranges::equal(other.copy, copy) && other.key == key;
  });
  if (match == known.end()) {
    const Known fresh{key, copy, plan_tiles(copy, gpu)};
    if (known.size() < most_plans) known.push_back(fresh);
    match = known.begin() + static_cast<std::ptrdiff_t>(oldest++ % most_plans);
    *match = fresh;
  }
  std::optional<TilePlan> plan = match->plan;
  if (plan) {
    plan->input = copy.input;
    plan->output = copy.output;
  }
  return plan;
}

/// Whether consecutive threads of the direct kernel would move whole lines of packets.
bool moves_lines(const StridedCopy& copy) {
  const CopyAxis& inner = copy.axes[0];
  return copy.word_bytes == packet_bytes && inner.input_stride == packet_bytes && inner.size >= 8 &&
         output_alignment(copy, 1) >= sector_bytes;
}

}  // namespace

PermutePlan plan_permute(const StridedCopy& copy, const GpuTraits& gpu) {
  // While all of its threads fit on the GPU at once, the direct kernel is one trip to memory.
  if (copy.words() <= std::int64_t{gpu.sm_count} * gpu.threads_per_sm) return plan_direct(copy, 1);
  if (copy.axes[0].output_stride == copy.word_bytes && !moves_lines(copy)) {
    if (const auto plan = recall_or_plan_tiles(copy, gpu)) return *plan;
  }
  return plan_direct(copy, most_direct_depth);
}

}  // namespace headroom::kernels
