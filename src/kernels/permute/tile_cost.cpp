#include "kernels/permute/tile_cost.hpp"

#include <algorithm>
#include <numeric>

// The weights are a least-squares fit to some fifty plans for each of several hundred random
// tensors.
namespace headroom::kernels {
namespace {

/// The bytes of a box that are contiguous on one side, and the axis that ends them.
struct Stretch {
  double bytes = 0;
  int cut = -1;
  int alignment = chunk_bytes;        ///< Of the stretches' starts.
  int outer_alignment = chunk_bytes;  ///< Of those that start the axis.
};

Stretch stretch_of(const StridedCopy& copy, const TileBox& box, const GridOrder& order,
                   const void* first, std::int64_t CopyAxis::* stride) {
  Stretch stretch;
  std::int64_t bytes = copy.word_bytes;
  std::int64_t bits = reinterpret_cast<std::intptr_t>(first) | chunk_bytes;
  for (int i = 0; i < copy.rank; ++i) {
    const CopyAxis& axis = copy.axes[order[i]];
    if (stretch.cut >= 0) {
      bits |= axis.*stride;
    } else if (axis.*stride != bytes) {
      stretch.cut = order[i];
      bits |= axis.*stride;
    } else {
      const bool is_cut = box.sizes[order[i]] < axis.size;
      bytes *= is_cut ? box.step(order[i]) : axis.size;
      if (is_cut) stretch.cut = order[i];
    }
  }
  stretch.bytes = static_cast<double>(bytes);
  stretch.outer_alignment = static_cast<int>(bits & -bits);
  stretch.alignment = static_cast<int>((bits | bytes) & -(bits | bytes));
  return stretch;
}

/// How many starts of this alignment, out of one, fall inside a `unit`.
double split_share(int alignment, int unit) {
  return 1 - static_cast<double>(std::min(alignment, unit)) / unit;
}

double count_tiles(const StridedCopy& copy, const TileBox& box) {
  double tiles = 1;
  for (int i = 0; i < copy.rank; ++i) tiles *= static_cast<double>(box.tiles[i]);
  return tiles;
}

double bytes_of(const StridedCopy& copy) {
  return static_cast<double>(copy.words() * copy.word_bytes);
}

}  // namespace

OrderedCost memory_cost(const StridedCopy& copy, const TileBox& box, const GpuTraits& gpu) {
  GridOrder by_output{};
  std::iota(by_output.begin(), by_output.end(), 0);
  const GridOrder by_input = input_order(copy);
  const Stretch row = stretch_of(copy, box, by_input, copy.input, &CopyAxis::input_stride);
  const Stretch run = stretch_of(copy, box, by_output, copy.output, &CopyAxis::output_stride);

  double split_sectors = split_share(run.alignment, sector_bytes) / run.bytes;
  if (box.halo > 0 || box.has_lead) {
    const CopyAxis& cut = copy.axes[run.cut];
    split_sectors = split_share(run.outer_alignment, sector_bytes) /
                    static_cast<double>(cut.size * cut.output_stride);
  }
  const double reread = count_tiles(copy, box) * box.bytes / bytes_of(copy) - 1 +
                        (box.has_lead ? 1.25 * sector_bytes / run.bytes : 0);
  const double fixed = 0.23 * chunk_bytes * split_sectors + 0.031 * chunk_bytes / row.bytes +
                       0.23 * reread + 0.04 * std::max(0.0, chunk_bytes / run.bytes - 2);

  // A chunk that two boxes share costs twice, unless they come while L2 still holds it.
  const auto ordered = [&](const GridOrder& order) {
    const auto distance = [&](int axis, double reach) {
      double bytes = box.bytes;
      for (int i = 0; i < copy.rank && order[i] != axis; ++i)
        bytes *= static_cast<double>(box.tiles[order[i]]);
      return axis < 0 ? 0 : std::min(1.0, bytes / (reach * static_cast<double>(gpu.l2_bytes)));
    };
    return OrderedCost{order, fixed + 0.06 * chunk_bytes / run.bytes * distance(run.cut, 0.07) +
                                  0.065 * chunk_bytes / row.bytes * distance(row.cut, 0.28) *
                                      split_share(row.alignment, chunk_bytes)};
  };
  GridOrder rows_first = by_output;
  if (row.cut > 0)
    std::rotate(rows_first.begin(), rows_first.begin() + row.cut, rows_first.begin() + row.cut + 1);
  return std::ranges::min({ordered(by_output), ordered(by_input), ordered(rows_first)}, {},
                          &OrderedCost::cost);
}

double block_cost(const StridedCopy& copy, const TileBox& box, const TileSharing& sharing,
                  const GpuTraits& gpu) {
  constexpr int registers_per_sm = 64 << 10;
  const int load = load_bytes(copy.word_bytes);
  const int words_in_load = load / copy.word_bytes;
  const int steps = sharing.steps + sharing.lead_steps;
  const double bytes_per_sm = bytes_of(copy) / gpu.sm_count;
  const double thread_bytes = bytes_of(copy) / count_tiles(copy, box) / sharing.threads;
  const int resident = std::max(
      1, std::min({registers_per_sm / tile_registers(copy.word_bytes, steps) / sharing.threads,
                   gpu.threads_per_sm / sharing.threads,
                   gpu.shared_bytes_per_sm / (box.bytes + box.bytes / 8 + 1024)}));
  // In turn: a thread's set-up, the last blocks' time with DRAM idle, and too few blocks to take
  // turns.
  return 2.9 * (words_in_load - 1) / thread_bytes +
         (430.0 * steps * words_in_load + 0.05 * box.bytes) / bytes_per_sm + 0.17 / resident;
}

}  // namespace headroom::kernels
