#include "kernels/permute/tile_layout.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "kernels/gpu_traits.hpp"
#include "kernels/integer_math.hpp"

namespace headroom::kernels {
namespace {

constexpr int most_block_threads = 1024;

/// An axis along which the tile is longer than one word.
struct TileAxis {
  int index = 0;  ///< In the copy.
  int size = 1;
  std::int64_t input_stride = 0;
  int shared_stride = 0;
};

/// In the input's order.
struct TileAxes {
  std::array<TileAxis, most_copy_axes> at{};
  int count = 0;
};

/// How a tile is shared out. Threads lie along the axes, and step along the `looped` ones, and
/// along `split`, over which `group` threads lie side by side.
struct Sharing {
  unsigned looped = 0;
  int split = 0;
  int group = 1;

  int steps = 1;
  int row_rank = 0;  ///< Rows are made of this many of the axes.
  int row_words = 1;
  int row_count = 1;
  int lanes = 1;
  bool ragged = false;
  int threads = 0;

  int threads_along(const TileAxes& axes, int i) const {
    return i == split ? group : (looped >> i & 1) != 0 ? 1 : axes.at[i].size;
  }
};

/// Fills in the second half of `sharing`. `corner_bits` has the bits that tiles' addresses may.
void derive(Sharing& sharing, const TileAxes& axes, int word_bytes, std::int64_t corner_bits) {
  std::int64_t row_bits = corner_bits;
  std::int64_t step_bits = 0;
  for (int i = 0; i < axes.count; ++i) {
    const TileAxis& axis = axes.at[i];
    const int along = sharing.threads_along(axes, i);
    sharing.steps *= ceil_div(axis.size, along);
    if (along < axis.size) step_bits |= along * axis.input_stride;
    if (sharing.row_rank == i &&
        axis.input_stride == std::int64_t{sharing.row_words} * word_bytes) {
      sharing.row_words *= along;
      ++sharing.row_rank;
    } else if (along > 1) {
      sharing.row_count *= along;
      row_bits |= axis.input_stride;
    }
  }
  const int load = load_bytes(word_bytes);
  sharing.ragged = alignment_of(step_bits) < load;
  const int skew = load - std::min(load, alignment_of(row_bits | step_bits));
  sharing.lanes = ceil_div(sharing.row_words * word_bytes + skew, load);
  // Small words of two rows in one warp meet in the banks, which costs more than a few idle lanes.
  const int warp_lanes = warp_threads - (sharing.ragged ? 1 : 0);
  const int padded = round_up(sharing.lanes, warp_lanes);
  if (sharing.row_count > 1 && word_bytes < 4 &&
      (padded - sharing.lanes) * 4 * word_bytes <= padded) {
    sharing.lanes = padded;
  }
  sharing.threads = warp_threads * ceil_div(sharing.lanes * sharing.row_count, warp_lanes);
}

/// About the instructions that a block spends on reading.
int cost_of(const Sharing& sharing, int word_bytes) {
  constexpr int setup = 120;
  const int load = load_bytes(word_bytes);
  const int step = 6 + 2 * load / word_bytes + (sharing.ragged ? 5 : 0);
  // A warp's load takes a turn in L1 for each row that it touches, and may fetch a sector in vain.
  const int scatter = 6 * warp_threads * load / (sharing.row_words * word_bytes);
  return sharing.threads * (setup + round_up(sharing.steps, step_group) * (step + scatter));
}

std::optional<Sharing> share_out(const TileAxes& axes, int word_bytes, std::int64_t corner_bits,
                                 int depth) {
  std::optional<Sharing> best;
  int least_cost = 0;
  const auto consider = [&](Sharing sharing) {
    derive(sharing, axes, word_bytes, corner_bits);
    if (sharing.threads > most_block_threads) return;
    const int groups = ceil_div(axes.at[sharing.split].size, sharing.group);
    const bool has_part = groups * sharing.group != axes.at[sharing.split].size;
    if (has_part && sharing.steps > groups * step_group) return;  // Too many steps need a limit.
    const int cost = cost_of(sharing, word_bytes);
    if (best && cost >= least_cost) return;
    best = sharing;
    least_cost = cost;
  };
  for (unsigned looped = 0; looped < 1U << axes.count; looped += 2) {
    int steps = 1;
    for (int i = 1; i < axes.count; ++i) steps *= (looped >> i & 1) != 0 ? axes.at[i].size : 1;
    for (int split = 0; split < axes.count && steps <= depth; ++split) {
      if ((looped >> split & 1) != 0) continue;
      const TileAxis& axis = axes.at[split];
      const int group = ceil_div(axis.size, depth / steps);
      consider({looped, split, group});
      const int aligned = round_up(group, std::max(1, 4 / alignment_of(axis.input_stride)));
      if (aligned != group && aligned < axis.size) consider({looped, split, aligned});
    }
  }
  return best;
}

void extend(TileWalk& walk, int size, std::int64_t global_stride, int shared_stride) {
  if (size == 1) return;
  TileWalk::Level& last = walk.outermost;
  const int last_size = last.size.value();
  if (global_stride == last_size * last.global_stride &&
      shared_stride == last_size * last.shared_stride) {
    last.size = FastDivisor(std::int64_t{last_size} * size);
    return;
  }
  if (last_size > 1) walk.inner[walk.inner_count++] = last;
  last = {global_stride, shared_stride, FastDivisor(size)};
}

/// Runs lie `pitch` apart in shared memory, in the input's order.
void place_rows(TilePlan& plan, const StridedCopy& copy, TileAxes& axes, const Sharing& sharing,
                int run_rank, int pitch) {
  plan.rows = plan.in_row = TileWalk();
  for (int i = 0; i < axes.count; ++i) {
    TileAxis& axis = axes.at[i];
    const bool in_run = axis.index < run_rank;
    axis.shared_stride = in_run ? static_cast<int>(copy.axes[axis.index].output_stride) : pitch;
    pitch *= in_run ? 1 : axis.size;
  }
  const auto add = [&](TileWalk& walk, int i) {
    extend(walk, sharing.threads_along(axes, i), axes.at[i].input_stride, axes.at[i].shared_stride);
  };
  // A step's limit cuts off the end of the split axis, so that axis is the outermost.
  for (int i = 0; i < axes.count; ++i) {
    if (i < sharing.row_rank || i != sharing.split)
      add(i < sharing.row_rank ? plan.in_row : plan.rows, i);
  }
  if (sharing.split >= sharing.row_rank) add(plan.rows, sharing.split);
}

/// Chooses the pitch and the rotation that spread the first warp's stores best over the banks.
/// `plan` has been laid out with a pitch of `probe`.
int spread_over_banks(TilePlan& plan, int probe) {
  constexpr int bank_row_bytes = 128;
  const int load = load_bytes(plan.word_bytes);
  const int load_shift = std::countr_zero(static_cast<unsigned>(load));
  const int length = load / plan.word_bytes;
  const int lanes = bank_row_bytes / load;
  std::array<int, warp_threads> runs{};
  std::array<int, warp_threads> places{};
  const auto locate = [&](int rotation_shift) {
    for (int thread = 0; thread < lanes; ++thread) {
      const auto [row, lane] = plan.row_lanes.divide(thread);
      const int word = lane * length + ((thread >> rotation_shift) & (length - 1));
      const int offset = plan.rows(std::min(row, plan.row_count - 1)).shared +
                         plan.in_row(std::min(word, plan.row_words - 1)).shared;
      runs[thread] = offset >> std::countr_zero(static_cast<unsigned>(probe));
      places[thread] = offset & (probe - 1);
    }
  };
  const auto passes = [&](int pitch) {
    std::array<int, warp_threads> latest{};  // Lanes that share a slot are usually neighbours.
    std::array<int, warp_threads> counts{};
    int most = 0;
    for (int thread = 0; thread < lanes; ++thread) {
      const int slot = ((runs[thread] * pitch + places[thread]) >> load_shift) + lanes;
      const int bank = slot & (lanes - 1);
      counts[bank] += latest[bank] != slot ? 1 : 0;
      latest[bank] = slot;
      most = std::max(most, counts[bank]);
    }
    return most;
  };

  locate(plan.rotation_shift = 5);
  int best = plan.run_bytes;
  int fewest = passes(best);
  const int most_padding =
      plan.run_count == 1 ? 0 : std::clamp(plan.run_bytes / 8, load, bank_row_bytes);
  for (int pad = plan.word_bytes; pad <= most_padding && fewest > 1;
       pad += pad < 2 * load ? plan.word_bytes : load) {
    const int count = passes(plan.run_bytes + pad);
    if (count < fewest) best = plan.run_bytes + pad;
    fewest = std::min(fewest, count);
  }
  for (int shift = 4; shift > 0 && length > 1 && fewest > 1; --shift) {
    locate(shift);
    const int count = passes(best);
    if (count < fewest) plan.rotation_shift = shift;
    fewest = std::min(fewest, count);
  }
  return best;
}

void list_steps(TilePlan& plan, const TileAxes& axes, const Sharing& sharing) {
  const TileAxis& split = axes.at[sharing.split];
  const bool splits_rows = sharing.split < sharing.row_rank;
  plan.row_weight = splits_rows ? 0 : sharing.row_words;
  const int words_per_index =
      sharing.row_words * (splits_rows ? 1 : sharing.row_count) / sharing.group;
  TileWalk looped;
  for (int i = 0; i < axes.count; ++i) {
    if ((sharing.looped >> i & 1) == 0) continue;
    extend(looped, axes.at[i].size, axes.at[i].input_stride, axes.at[i].shared_stride);
  }
  const int groups = ceil_div(split.size, sharing.group);
  const auto add = [&](int group, int turn, bool is_needed) {
    const int first = group * sharing.group;
    const TileOffset offset = looped(turn);
    const int step = plan.step_count++;
    plan.global_steps[step] = offset.global + first * split.input_stride;
    plan.shared_steps[step] = offset.shared + first * split.shared_stride;
    plan.step_shifts[step] = 8 * static_cast<int>(plan.global_steps[step] & 3);
    if (step >= step_group) return;
    plan.limits[step] =
        is_needed ? std::min(sharing.group, split.size - first) * words_per_index : 0;
  };
  // The last group may be short, so it goes first. Padding is skipped, or repeats a step.
  const int turns = sharing.steps / groups;
  for (int turn = 0; turn < turns; ++turn) add(groups - 1, turn, true);
  for (int step = sharing.steps; step % step_group != 0; ++step) add(0, 0, false);
  for (int step = 0; step < sharing.steps - turns; ++step) add(step / turns, step % turns, true);
}

/// A run ends early, so that padding can follow, where a warp's stores would otherwise be a whole
/// number of packets apart. Neighbouring lanes still write neighbouring packets of the output.
int run_rank_of(const StridedCopy& copy, const TileBox& box) {
  if (box.halo > 0) return box.run_rank;
  for (int i = 1; i < box.run_rank; ++i) {
    const CopyAxis& axis = copy.axes[i];
    if (std::abs(axis.input_stride) < 128 && output_alignment(copy, i) >= packet_bytes &&
        axis.output_stride >= packet_bytes * std::min(copy.word_bytes, 4)) {
      return i;
    }
  }
  return box.run_rank;
}

/// Returns the bits that the address of a tile's input may have.
std::int64_t lay_grid(TilePlan& plan, const StridedCopy& copy, const TileBox& box,
                      const GridOrder& order, int run_rank) {
  std::int64_t corner_bits = reinterpret_cast<std::intptr_t>(copy.input);
  plan.blocks = 1;
  for (int i = 0; i < copy.rank; ++i) {
    const CopyAxis& axis = copy.axes[order[i]];
    const std::int64_t tiles = tiles_along(copy, box, order[i]);
    if (tiles == 1) continue;
    const bool cuts_runs = order[i] == run_rank - 1;
    const auto step = static_cast<unsigned>(box.sizes[order[i]] - (cuts_runs ? box.halo : 0));
    const auto last_start = static_cast<unsigned>(axis.size - box.sizes[order[i]]);
    if (cuts_runs) {
      plan.run_axis = plan.grid_rank;
      plan.run_stride = static_cast<int>(axis.output_stride);
    }
    plan.grid[plan.grid_rank++] = {axis.input_stride, axis.output_stride, FastDivisor(tiles), step,
                                   last_start};
    plan.blocks *= static_cast<unsigned>(tiles);
    corner_bits |= step * axis.input_stride | last_start * axis.input_stride;
  }
  return corner_bits;
}

void size_runs(TilePlan& plan, const StridedCopy& copy, const TileBox& box, int run_rank) {
  plan.run_bytes = copy.word_bytes;
  for (int i = 0; i < run_rank; ++i) plan.run_bytes *= box.sizes[i];
  plan.run_count = box.bytes / plan.run_bytes;
  plan.halo = box.halo;
  plan.border_mask = box.halo > 0 ? sector_bytes - 1 : 0;
  const int owned_bytes = plan.run_bytes - plan.halo * plan.run_stride;
  const int alignment = alignment_of(output_alignment(copy, run_rank) |
                                     (plan.run_axis < 0 ? 0 : plan.run_bytes | owned_bytes));
  const std::int64_t whole_bytes =
      run_rank == 0 ? copy.word_bytes
                    : copy.axes[run_rank - 1].size * copy.axes[run_rank - 1].output_stride;
  plan.whole_packets = alignment >= packet_bytes && whole_bytes % packet_bytes == 0;
  // The two packets of a sector go to neighbouring lanes, so that one store writes it whole.
  const int unit = plan.whole_packets && box.halo == 0 ? packet_bytes : sector_bytes;
  plan.lane_mask = unit - 1;
  const int skew = unit - std::min(unit, alignment);
  plan.run_lanes = FastDivisor(round_up(plan.run_bytes + skew, unit) / packet_bytes);
  plan.inner_run_lanes = FastDivisor(round_up(owned_bytes, unit) / packet_bytes);
}

void find_safe_corners(TilePlan& plan, const StridedCopy& copy, const TileBox& box) {
  for (int i = 0; i < copy.rank; ++i) {
    const CopyAxis& axis = copy.axes[i];
    (axis.input_stride < 0 ? plan.least_safe_corner : plan.most_safe_corner) +=
        (axis.size - box.sizes[i]) * axis.input_stride;
  }
  const int load = load_bytes(copy.word_bytes);
  const InputRange range = input_range(copy);
  if (reinterpret_cast<std::intptr_t>(range.first) % load != 0) plan.least_safe_corner += load;
  if (reinterpret_cast<std::intptr_t>(range.end) % load != 0 || plan.ragged)
    plan.most_safe_corner -= 2 * load;
}

}  // namespace

std::optional<TilePlan> lay_out_tile(const StridedCopy& copy, const TileBox& box,
                                     const GridOrder& order, int depth) {
  TileAxes axes;
  const auto by_input = input_order(copy);
  for (int i = 0; i < copy.rank; ++i) {
    const int index = by_input[i];
    if (box.sizes[index] == 1) continue;
    axes.at[axes.count++] = {index, box.sizes[index], copy.axes[index].input_stride};
  }
  if (axes.count == 0 || axes.count > most_tile_axes) return std::nullopt;

  TilePlan plan{.input = copy.input, .output = copy.output, .word_bytes = copy.word_bytes};
  const int run_rank = run_rank_of(copy, box);
  const std::int64_t corner_bits = lay_grid(plan, copy, box, order, run_rank);
  const std::optional<Sharing> sharing = share_out(axes, copy.word_bytes, corner_bits, depth);
  if (!sharing) return std::nullopt;
  plan.threads = sharing->threads;
  plan.ragged = sharing->ragged;
  plan.row_lanes = FastDivisor(sharing->lanes);
  plan.row_words = sharing->row_words;
  plan.row_count = sharing->row_count;
  size_runs(plan, copy, box, run_rank);
  find_safe_corners(plan, copy, box);

  const auto probe = static_cast<int>(std::bit_ceil(static_cast<unsigned>(plan.run_bytes)));
  place_rows(plan, copy, axes, *sharing, run_rank, probe);
  const int pitch = spread_over_banks(plan, probe);
  place_rows(plan, copy, axes, *sharing, run_rank, pitch);
  list_steps(plan, axes, *sharing);
  for (int index = run_rank; index < copy.rank; ++index) {
    for (const TileAxis& axis : axes.at) {
      if (axis.index != index) continue;
      extend(plan.runs, axis.size, copy.axes[index].output_stride, axis.shared_stride);
    }
  }
  // A packet is read as the two aligned ones that it straddles.
  plan.run_list = round_up(static_cast<int>(plan.run_count) * pitch, packet_bytes) + packet_bytes;
  plan.shared_bytes = plan.run_list + static_cast<int>(plan.run_count) * packet_bytes;
  if (plan.shared_bytes > 100 << 10) return std::nullopt;
  return plan;
}

}  // namespace headroom::kernels
