#include "kernels/permute/tile_layout.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "kernels/gpu_traits.hpp"
#include "kernels/integer_math.hpp"

namespace headroom::kernels {
namespace {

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
void place_rows(TilePlan& plan, const StridedCopy& copy, TileAxes& axes, const TileSharing& sharing,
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

constexpr int bank_row_bytes = 128;

int most_padding(int run_bytes, int word_bytes) {
  return std::clamp(run_bytes / 8, load_bytes(word_bytes), bank_row_bytes);
}

/// Chooses the pitch and the rotation that spread the first warp's stores best over the banks.
/// `plan` has been laid out with a pitch of `probe`.
int spread_over_banks(TilePlan& plan, int probe) {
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
    int worst = 0;
    for (int thread = 0; thread < lanes; ++thread) {
      const int slot = ((runs[thread] * pitch + places[thread]) >> load_shift) + lanes;
      const int bank = slot & (lanes - 1);
      counts[bank] += latest[bank] != slot ? 1 : 0;
      latest[bank] = slot;
      worst = std::max(worst, counts[bank]);
    }
    return worst;
  };

  locate(plan.rotation_shift = 5);
  const int tight = plan.lead_bytes + plan.run_bytes;
  int best = tight;
  int fewest = passes(best);
  const int most = plan.run_count == 1 ? 0 : most_padding(plan.run_bytes, plan.word_bytes);
  for (int pad = plan.word_bytes; pad <= most && fewest > 1;
       pad += pad < 2 * load ? plan.word_bytes : load) {
    const int count = passes(tight + pad);
    if (count < fewest) best = tight + pad;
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

/// `cut` is the axis that cuts the runs.
void list_steps(TilePlan& plan, const TileAxes& axes, const TileSharing& sharing,
                const CopyAxis& cut) {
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
  const auto add = [&](int first, TileOffset offset, bool by_first_tile, bool by_others) {
    const int step = plan.step_count++;
    plan.global_steps[step] = offset.global + first * split.input_stride;
    plan.shared_steps[step] = plan.lead_bytes + offset.shared + first * split.shared_stride;
    plan.step_shifts[step] = 8 * static_cast<int>(plan.global_steps[step] & 3);
    if (step >= limited_steps) return;
    const int limit = std::min(sharing.group, split.size - first) * words_per_index;
    plan.limits[0][step] = by_first_tile ? limit : 0;
    plan.limits[1][step] = by_others ? limit : 0;
  };
  // Those that need a limit go first: the lead, and the last group, which may be short.
  for (int step = 1; step <= sharing.lead_steps; ++step) {
    add(split.size - step * sharing.group, {-cut.input_stride, -plan.run_stride}, false, true);
  }
  const int turns = sharing.steps / groups;
  for (int turn = 0; turn < turns; ++turn)
    add((groups - 1) * sharing.group, looped(turn), true, true);
  // Padding is skipped, or repeats a step.
  for (int step = sharing.lead_steps + sharing.steps; step % step_group != 0; ++step)
    add(0, {}, false, false);
  for (int step = 0; step < sharing.steps - turns; ++step) {
    add(step / turns * sharing.group, looped(step % turns), true, true);
  }
}

/// A run ends early, so that padding can follow, where a warp's stores would otherwise be a whole
/// number of packets apart. Neighbouring lanes still write neighbouring packets of the output.
int run_rank_of(const StridedCopy& copy, const TileBox& box) {
  if (box.halo > 0 || box.has_lead) return box.run_rank;
  for (int i = 1; i < box.run_rank; ++i) {
    const CopyAxis& axis = copy.axes[i];
    if (std::abs(axis.input_stride) < 128 && output_alignment(copy, i) >= packet_bytes &&
        axis.output_stride >= packet_bytes * std::min(copy.word_bytes, 4)) {
      return i;
    }
  }
  return box.run_rank;
}

void lay_grid(TilePlan& plan, const StridedCopy& copy, const TileBox& box, const GridOrder& order,
              int run_rank) {
  plan.blocks = 1;
  for (int i = 0; i < copy.rank; ++i) {
    const CopyAxis& axis = copy.axes[order[i]];
    const std::int64_t tiles = box.tiles[order[i]];
    if (tiles == 1) continue;
    const auto step = static_cast<unsigned>(box.step(order[i]));
    const auto last_start = static_cast<unsigned>(axis.size - box.sizes[order[i]]);
    if (order[i] == run_rank - 1) {
      plan.run_axis = plan.grid_rank;
      plan.run_stride = static_cast<int>(axis.output_stride);
    }
    plan.grid[plan.grid_rank++] = {axis.input_stride, axis.output_stride, FastDivisor(tiles), step,
                                   last_start};
    plan.blocks *= static_cast<unsigned>(tiles);
  }
}

void size_runs(TilePlan& plan, const StridedCopy& copy, const TileBox& box, int run_rank) {
  plan.run_bytes = copy.word_bytes;
  for (int i = 0; i < run_rank; ++i) plan.run_bytes *= box.sizes[i];
  plan.run_count = box.bytes / plan.run_bytes;
  plan.halo = box.halo;
  plan.border_mask = box.halo > 0 || box.has_lead ? sector_bytes - 1 : 0;
  const int owned_bytes = plan.run_bytes - plan.halo * plan.run_stride;
  const int alignment = alignment_of(output_alignment(copy, run_rank) |
                                     (plan.run_axis < 0 ? 0 : plan.run_bytes | owned_bytes));
  const std::int64_t whole_bytes =
      run_rank == 0 ? copy.word_bytes
                    : copy.axes[run_rank - 1].size * copy.axes[run_rank - 1].output_stride;
  plan.whole_packets = alignment >= packet_bytes && whole_bytes % packet_bytes == 0;
  // The two packets of a sector go to neighbouring lanes, so that one store writes it whole.
  const int unit = plan.whole_packets && plan.border_mask == 0 ? packet_bytes : sector_bytes;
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

int shared_bytes_at_most(const StridedCopy& copy, const TileBox& box) {
  int run_bytes = copy.word_bytes;
  for (int i = run_rank_of(copy, box) - 1; i >= 0; --i) run_bytes *= box.sizes[i];
  const auto lead_bytes =
      static_cast<int>(box.has_lead ? copy.axes[box.run_rank - 1].output_stride : 0);
  const int pitch = lead_bytes + run_bytes + most_padding(run_bytes, copy.word_bytes);
  return box.bytes / run_bytes * (pitch + packet_bytes) + 2 * packet_bytes;
}

TilePlan lay_out_tile(const StridedCopy& copy, const TileBox& box, const TileSharing& sharing,
                      const GridOrder& order) {
  TilePlan plan{.input = copy.input,
                .output = copy.output,
                .word_bytes = copy.word_bytes,
                .threads = sharing.threads,
                .ragged = sharing.ragged,
                .row_lanes = FastDivisor(sharing.lanes),
                .row_words = sharing.row_words,
                .row_count = sharing.row_count};
  const int run_rank = run_rank_of(copy, box);
  lay_grid(plan, copy, box, order, run_rank);
  size_runs(plan, copy, box, run_rank);
  find_safe_corners(plan, copy, box);
  if (box.has_lead) {
    plan.lead_bytes = sharing.lead_steps * sharing.group *
                      static_cast<int>(copy.axes[run_rank - 2].output_stride);
  }

  TileAxes axes(copy, box);
  const auto probe = static_cast<int>(std::bit_ceil(static_cast<unsigned>(plan.run_bytes)));
  place_rows(plan, copy, axes, sharing, run_rank, probe);
  const int pitch = spread_over_banks(plan, probe);
  place_rows(plan, copy, axes, sharing, run_rank, pitch);
  list_steps(plan, axes, sharing, copy.axes[std::max(run_rank - 1, 0)]);
  for (int index = run_rank; index < copy.rank; ++index) {
    if (box.sizes[index] == 1) continue;
    extend(plan.runs, box.sizes[index], copy.axes[index].output_stride,
           axes.at[axes.find(index)].shared_stride);
  }
  // A packet is read as the two aligned ones that it straddles.
  const auto runs = static_cast<int>(plan.run_count);
  plan.run_list = round_up(runs * pitch, packet_bytes) + packet_bytes;
  plan.shared_bytes = plan.run_list + runs * packet_bytes;
  return plan;
}

}  // namespace headroom::kernels
