#include "kernels/gemv/plan.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/integer_math.hpp"
#include "kernels/packet.hpp"

// The thresholds and costs were fitted on an H100 and an H200, to shapes of 32 MiB to 1 GiB and
// under 1 MiB.
namespace headroom::kernels {
namespace {

constexpr int most_splits = 1024;

int power_of_two_from(std::int64_t value, int most) {
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(at_most(value, most))));
}

int packet_length_of(const GemvShape& shape) { return packet_bytes / shape.element_bytes; }

bool rows_are_whole_packets(const GemvShape& shape) {
  const std::int64_t sizes = shape.cols | (shape.rows > 1 ? shape.stride : 0);
  return shape.a_starts_aligned && sizes % packet_length_of(shape) == 0;
}

double bytes_per_sm_per_us(const GpuTraits& gpu) {
  constexpr double reachable_share = 0.91;
  return reachable_share * gpu.dram_bytes_per_second / gpu.sm_count / 1e6;
}

/// Memory so fast for its SMs that one block's loads do not keep it busy, and a block's set-up and
/// ending are no longer hidden. An H100 has 23 KB a microsecond for each SM, and an H200 33.
bool outruns_sms(const GpuTraits& gpu) { return bytes_per_sm_per_us(gpu) > 28'000; }

/// Gives `plan` as many of the splits that it wants as can be combined.
void split(GemvPlan& plan, const GemvShape& shape, const GpuTraits& gpu, std::int64_t wanted,
           int most_in_cluster = largest_cluster) {
  const std::int64_t outputs = shape.transposed ? shape.cols : shape.rows;
  const int by_cluster =
      at_most(wanted, gpu.capability >= 90 ? std::min(most_in_cluster, gpu.largest_cluster) : 1);
  const int by_collectors =
      at_most(std::min(wanted, partial_sums_in_workspace / outputs), most_splits);
  plan.splits = std::max({1, by_cluster, by_collectors});
  plan.combine = plan.splits == 1            ? Combine::none
                 : plan.splits == by_cluster ? Combine::cluster
                                             : Combine::collectors;
}

// y = Ax

/// Of `row_dots`, which its registers limit.
std::int64_t resident_warps(const GpuTraits& gpu) { return gpu.sm_count * 32; }

/// With a warp to spare for every row, the shortest code is the fastest.
bool has_many_rows(const GemvShape& shape, const GpuTraits& gpu) {
  return shape.rows > resident_warps(gpu) / 2;
}

bool suits_slab_dots(const GemvShape& shape) {
  const std::int64_t row_bytes = shape.stride * shape.element_bytes;
  if (row_bytes <= 32) return true;
  const bool meets_in_banks = row_bytes % 32 == 0;
  const bool is_mostly_gaps = shape.stride >= 2 * shape.cols;
  const bool fills_a_warp = row_bytes > 1750 && row_bytes <= 2100;
  return row_bytes <= 2500 && !meets_in_banks && !is_mostly_gaps && !fills_a_warp;
}

/// Each thread gets about 64 bytes of the slab.
GemvPlan plan_slab_dots(const GemvShape& shape, const GpuTraits& gpu) {
  const int row_bytes = static_cast<int>(shape.stride) * shape.element_bytes;
  const bool fills_gpu = shape.rows > gpu.sm_count * gpu.threads_per_sm;
  GemvPlan plan{.kernel = GemvKernel::slab_dots};
  plan.rows_per_group = !fills_gpu || row_bytes > 32 ? 1 : row_bytes > 8 ? 4 : 8;
  plan.lanes = row_bytes <= 64 ? 128 : row_bytes <= 256 ? 64 : row_bytes <= 1024 ? 32 : 16;
  plan.groups = power_of_two_from(ceil_div(row_bytes, 64), 512 / plan.lanes);
  plan.outputs_per_block = plan.lanes * plan.rows_per_group;
  return plan;
}

/// A lane reads four rows, to have enough loads in flight.
GemvPlan plan_short_rows(Access access, std::int64_t loads) {
  GemvPlan plan{.access = access, .rows_per_group = 4, .depth = access == Access::aligned ? 1 : 4};
  const int lanes = static_cast<int>(ceil_div(loads, plan.depth));
  plan.lanes = access == Access::aligned && lanes < warp_threads
                   ? power_of_two_from(lanes, warp_threads)
                   : round_up(lanes, warp_threads);
  plan.groups = std::max(1, 128 / plan.lanes);
  plan.outputs_per_block = plan.groups * plan.rows_per_group;
  return plan;
}

/// The count, up to `most`, that leaves the fewest warps idle in a row's last round.
int fitting_warps(std::int64_t warp_loads, int most) {
  if (warp_loads <= most) return static_cast<int>(warp_loads);
  int best = most;
  for (int warps = most; warps >= 3; --warps) {
    if (round_up(warp_loads, warps) < round_up(warp_loads, best)) best = warps;
  }
  return best;
}

/// Many small, short-lived blocks keep the reads close together, and the SMs evenly loaded.
GemvPlan plan_long_rows(const GemvShape& shape, const GpuTraits& gpu, Access access,
                        std::int64_t loads) {
  GemvPlan plan{.access = access, .depth = access == Access::elements ? 16 : 4};
  const int warp_reach = plan.depth * warp_threads;
  const std::int64_t warp_loads = ceil_div(loads, warp_reach);
  const std::int64_t waves = shape.rows * warp_loads / resident_warps(gpu);
  // Shifting and widening 16-bit packets is slow enough that a warp's set-up has to be shared among
  // several rounds. Otherwise only a second warp that would be mostly idle is worth saving.
  const bool is_costly = access == Access::skewed && shape.element_bytes == 2;
  const bool one_warp_will_do = is_costly ? warp_loads <= 7 : 8 * loads < 11 * warp_reach;
  const int most_warps = access == Access::aligned ? 12 : is_costly ? 4 : 7;
  int warps =
      one_warp_will_do && has_many_rows(shape, gpu) ? 1 : fitting_warps(warp_loads, most_warps);

  const std::int64_t rounds_wanted = std::clamp<std::int64_t>(waves, 1, 4);
  const std::int64_t enough_warps = 4 * resident_warps(gpu);
  const bool would_split =
      warps > 1 && ceil_div(warp_loads, warps) > rounds_wanted && shape.rows * warps < enough_warps;
  // With a microsecond's bytes in flight, a few long-lived warps for each row will do.
  const auto warps_in_flight = static_cast<std::int64_t>(bytes_per_sm_per_us(gpu) * gpu.sm_count /
                                                         (warp_reach * packet_bytes));
  const std::int64_t fewest_warps = ceil_div(warps_in_flight, shape.rows);
  if (would_split && outruns_sms(gpu) && access != Access::elements &&
      fewest_warps <= std::min<std::int64_t>(8, warp_loads)) {
    warps = static_cast<int>(fewest_warps > 4 ? round_up(fewest_warps, 2) : fewest_warps);
  } else if (would_split) {
    const std::int64_t warps_per_row = ceil_div(warp_loads, rounds_wanted);
    const int cluster_warps = 4 * largest_cluster;
    const bool cluster_will_do =
        warps_per_row <= cluster_warps || shape.rows * cluster_warps >= enough_warps;
    warps = cluster_will_do ? 4 : 8;
    const std::int64_t splits = ceil_div(warps_per_row, warps);
    split(plan, shape, gpu, cluster_will_do ? at_most(splits, largest_cluster) : splits);
  }
  plan.lanes = warps * warp_threads;
  plan.groups = warps == 1 ? 4 : 1;
  plan.outputs_per_block = plan.groups;
  return plan;
}

GemvPlan plan_dots(const GemvShape& shape, const GpuTraits& gpu) {
  const std::int64_t packets = shape.cols / packet_length_of(shape);
  const bool suits_slab = suits_slab_dots(shape);

  if (rows_are_whole_packets(shape) && shape.x_starts_aligned && shape.x_is_contiguous) {
    if (!has_many_rows(shape, gpu) || packets > 192) {
      return plan_long_rows(shape, gpu, Access::aligned, packets);
    }
    const GemvPlan plan = plan_short_rows(Access::aligned, packets);
    const bool idles_lanes = 10 * packets < 7 * plan.lanes;
    return idles_lanes && suits_slab && shape.element_bytes > 2 ? plan_slab_dots(shape, gpu) : plan;
  }
  if (has_many_rows(shape, gpu) && suits_slab) return plan_slab_dots(shape, gpu);
  // The ends of a skewed row, two packets or so, go by element.
  if (shape.x_is_contiguous && packets >= 16) {
    return plan_long_rows(shape, gpu, Access::skewed, packets - 2);
  }
  return shape.cols <= 256 ? plan_short_rows(Access::elements, shape.cols)
                           : plan_long_rows(shape, gpu, Access::elements, shape.cols);
}

// y = A'x

/// One group takes all the rows, so there is nothing to combine.
GemvPlan plan_few_rows(const GemvShape& shape) {
  constexpr int lanes = 128;
  return {.kernel = GemvKernel::column_sums,
          .access = rows_are_whole_packets(shape) ? Access::aligned : Access::elements,
          .lanes = lanes,
          .outputs_per_block = lanes * packet_length_of(shape)};
}

GemvPlan plan_slab_sums(const GemvShape& shape, const GpuTraits& gpu) {
  const int length = packet_length_of(shape);
  const int period = static_cast<int>(shape.stride / std::gcd(shape.stride, length));
  GemvPlan plan{.kernel = GemvKernel::slab_sums,
                .lanes = 256 / period * period,
                .outputs_per_block = static_cast<int>(shape.cols)};
  const std::int64_t rounds = ceil_div(shape.rows * shape.stride, plan.lanes * length * plan.depth);
  split(plan, shape, gpu, at_most(rounds, 2 * gpu.sm_count));
  return plan;
}

/// Of `column_sums`, which its registers limit.
int resident_blocks(const GpuTraits& gpu, const GemvPlan& plan) {
  const int threads_per_sm = std::min(gpu.threads_per_sm, plan.depth == 4 ? 1152 : 768);
  return gpu.sm_count * (threads_per_sm / round_up(plan.lanes * plan.groups, warp_threads));
}

/// Microseconds, less those that every plan takes.
double column_sums_cost(const GemvShape& shape, const GpuTraits& gpu, const GemvPlan& plan) {
  constexpr double round_trip_us = 0.8;
  const int threads = plan.lanes * plan.groups;
  const auto blocks =
      static_cast<double>(ceil_div(shape.cols, plan.outputs_per_block) * plan.splits);
  const int slots = resident_blocks(gpu, plan);
  const double waves = std::ceil(blocks / slots);

  const double idle_in_last_wave = waves > 1 ? waves * slots / blocks - 1 : 0;
  // A narrow strip uses DRAM badly, the more so if it shares lines with its neighbours.
  const bool shares_lines =
      !shape.a_starts_aligned ||
      (shape.stride | plan.outputs_per_block) * shape.element_bytes % 128 != 0;
  const double edges =
      plan.outputs_per_block >= shape.cols ? 0 : (shares_lines ? 0.75 : 0.1) / plan.lanes;
  // An SM can draw almost twice its share of the bandwidth.
  const double pulling_sms = std::min<double>(gpu.sm_count, 1.8 * blocks);
  const double streaming = static_cast<double>(shape.rows * shape.cols * shape.element_bytes) /
                           (bytes_per_sm_per_us(gpu) * pulling_sms) *
                           (1 + edges + 0.02 * idle_in_last_wave);
  const auto rounds =
      static_cast<double>(ceil_div(shape.rows, plan.groups * plan.splits * plan.depth));
  const double waiting = waves * rounds * round_trip_us;
  const double softened_longer = std::sqrt(std::hypot(streaming * streaming, waiting * waiting));

  const double summing = 0.32 * waves + 0.0005 * threads;
  const double combining =
      plan.combine == Combine::none ? 0
      : plan.combine == Combine::cluster
          ? 0.6
          : 1.05 + 0.35 * static_cast<double>(plan.splits * shape.cols) / partial_sums_in_workspace;
  return softened_longer + summing + combining;
}

/// Tries each width of strip and size of block, whole and split until every SM has a block, or
/// on the fastest memory until it has several, which are shallower and leave A out of the caches.
GemvPlan plan_column_sums(const GemvShape& shape, const GpuTraits& gpu) {
  const int length = packet_length_of(shape);
  const bool aligned = rows_are_whole_packets(shape);
  const int spare_lanes = aligned ? 0 : 1;
  // Rows this far apart meet packets at the same offset.
  const int period = aligned ? 1 : length / static_cast<int>(std::gcd(shape.stride, length));

  const bool fills_sms = aligned && outruns_sms(gpu) &&
                         shape.rows * shape.cols * shape.element_bytes >= std::int64_t{gpu.sm_count}
                                                                              << 17;

  GemvPlan best;
  double least = std::numeric_limits<double>::infinity();
  const auto consider = [&](const GemvPlan& plan) {
    const double cost = column_sums_cost(shape, gpu, plan);
    if (cost >= least) return;
    least = cost;
    best = plan;
  };
  GemvPlan plan{.kernel = GemvKernel::column_sums,
                .access = aligned ? Access::aligned : Access::skewed,
                .depth = fills_sms ? 4 : 8};
  for (const int widest : {64, 32, 16, 8, 4}) {
    plan.lanes = at_most(ceil_div(shape.cols, length) + spare_lanes, widest);
    plan.outputs_per_block = (plan.lanes - spare_lanes) * length;
    for (const int threads : {512, 256, 128}) {
      // Eight rows of whole packets are whole lines, which keeps a narrow matrix's loads on them.
      const int multiple = threads / plan.lanes >= 16 ? 8 : period;
      plan.groups = threads / plan.lanes / multiple * multiple;
      if (plan.groups == 0) continue;
      split(plan, shape, gpu, 1);
      consider(plan);
      const std::int64_t strips = ceil_div(shape.cols, plan.outputs_per_block);
      const auto consider_split = [&](int blocks) {
        const std::int64_t splits =
            std::min(blocks / strips, ceil_div(shape.rows, plan.groups * plan.depth));
        // Clusters of more than two leave some SMs unused, and a second wave would cost a fifth.
        const bool is_roomy = 3 * strips * splits <= 2 * resident_blocks(gpu, plan);
        split(plan, shape, gpu, splits, is_roomy ? largest_cluster : 2);
        if (plan.splits > 1) consider(plan);
      };
      consider_split(fills_sms ? 2 * gpu.sm_count : gpu.sm_count);
      if (!fills_sms) continue;
      consider_split(resident_blocks(gpu, plan) * 2 / 3);
      consider_split(resident_blocks(gpu, plan));
    }
  }
  return best;
}

GemvPlan plan_sums(const GemvShape& shape, const GpuTraits& gpu) {
  const int length = packet_length_of(shape);
  const bool aligned = rows_are_whole_packets(shape);
  const GemvPlan few_rows = plan_few_rows(shape);
  const int most_rows = aligned ? 64 : 32;
  const bool fills_gpu = shape.cols >= 2 * gpu.sm_count * few_rows.outputs_per_block;
  if (shape.rows <= (fills_gpu ? most_rows : few_rows.depth)) return few_rows;
  const bool suits_slab = shape.rows > gpu.sm_count * gpu.threads_per_sm &&
                          shape.a_starts_aligned && shape.x_is_contiguous && length > 2 &&
                          shape.stride >= 2 && shape.stride < 2 * length;
  return !aligned && suits_slab ? plan_slab_sums(shape, gpu) : plan_column_sums(shape, gpu);
}

}  // namespace

GemvPlan plan_gemv(const GemvShape& shape, const GpuTraits& gpu) {
  return shape.transposed ? plan_sums(shape, gpu) : plan_dots(shape, gpu);
}

}  // namespace headroom::kernels
