#include "kernels/gemm/cost.hpp"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <numeric>

#include "kernels/gemm/tiles.hpp"
#include "kernels/gemm/workspace.hpp"

namespace headroom::kernels {
namespace {

// These rank one kernel against another on GPUs that were never timed, so they are not fitted.
constexpr double mma_sync_slowdown = 2;
constexpr double fma_slowdown = 2.5;

double real(std::int64_t count) { return static_cast<double>(count); }

/// A little over the longest time: jobs that overlap still get in each other's way.
double overlapped(std::initializer_list<double> times) {
  double sum = 0;
  for (const double time : times) sum += (time * time * time) * (time * time * time);
  return std::cbrt(std::sqrt(sum));
}

/// One step's loads of A or B.
struct StepLoads {
  double lines;        ///< That land in a block.
  double block_lines;  ///< That a block asks for, weighted by their alignment.
  double all_lines;    ///< That a row or column of clusters asks for, weighted likewise.
};

class CostModel {
 public:
  CostModel(const GemmShape& shape, const GpuTraits& gpu, const GemmPlan& plan, const GemmCosts& c)
      : shape_(shape), gpu_(gpu), plan_(plan), c_(c), grid_(grid_of(shape, plan)) {
    if (!plan.transposed) return;
    std::swap(shape_.m, shape_.n);
    std::swap(shape_.a, shape_.b);
  }

  double total() const { return (plan_.is_direct() ? direct() : staged() + copying()) + split_k(); }

 private:
  bool single() const { return shape_.mode == GemmMode::single; }

  /// An SM's even share of an input.
  double input_lines(InputLayout input, std::int64_t vectors) const {
    return real(shape_.members(input) * vectors) * real(shape_.k) * input_bytes(shape_.mode) /
           line_bytes / gpu_.sm_count;
  }

  /// Of an SM's even share of DRAM's peak.
  double line_time() const { return 1e9 * line_bytes * gpu_.sm_count / gpu_.dram_bytes_per_second; }

  double dram() const {
    const double written = real(shape_.batch * shape_.m) * real(shape_.n) *
                           output_bytes(shape_.mode) / line_bytes / gpu_.sm_count;
    // L2 has two halves, and a line that workers on both want passes from one to the other.
    const auto read = [&](InputLayout input, std::int64_t vectors, std::int64_t readers) {
      return input_lines(input, vectors) *
             (c_.dram_read + c_.dram_reread * (1 - 1 / real(readers)));
    };
    return line_time() * (read(shape_.a, shape_.m, grid_.cols) +
                          read(shape_.b, shape_.n, grid_.rows) + c_.dram_write * written);
  }

  double copying() const {
    const auto copied = [&](InputLayout input, std::int64_t vectors) {
      return single() || !input.is_aligned() ? line_time() * input_lines(input, vectors) : 0;
    };
    const double reading = copied(shape_.a, shape_.m) + copied(shape_.b, shape_.n);
    if (single()) return c_.launch_of_parts + c_.making_parts * reading;
    return reading == 0 ? 0 : c_.launch_of_repack + c_.repacking * reading;
  }

  double split_k() const {
    if (plan_.k_splits == 1) return 0;
    return c_.launch_of_sum + c_.add_split * real(ceil_div(plan_.k_splits, 8)) +
           c_.split_byte * static_cast<double>(partial_sum_bytes(shape_, plan_));
  }

  /// For `area` of sums that pass between workers.
  double stream_k(double area, double block_lines) const {
    const int parts = ceil_div(plan_.stream_workers, plan_.stream_tiles);
    const bool crosses_tiles = plan_.stream_workers % plan_.stream_tiles != 0;
    const int helpers = crosses_tiles ? parts : parts - 1;
    // Runs that cross tiles leave the workers at different steps of k, where they share no loads.
    const double unshared = !crosses_tiles ? 0
                                           : block_lines * plan_.stream_tiles *
                                                 plan_.cluster_size() * real(grid_.k_steps);
    return c_.hand_over_area * area + helpers * (c_.wait_for_helper + c_.gather_area * area) +
           c_.unshared_line * unshared / gpu_.sm_count;
  }

  StepLoads loads(InputLayout layout, std::int64_t extent, int tile_size, int sharers) const {
    if (single()) layout = {};
    if (!layout.is_aligned()) layout.alignment = line_bytes;
    const std::int64_t inside = std::min<std::int64_t>(extent, tile_size);
    const int alignment = layout.k_major || extent <= tile_size
                              ? layout.alignment
                              : std::gcd(layout.alignment, tile_size * gemm_element_bytes);
    const double weight = alignment == line_bytes ? 1
                          : alignment >= 32       ? c_.straddling_whole_sectors
                                                  : c_.straddling_part_sectors;
    const double lines = real(layout.k_major ? inside : round_up(inside, line_elements));
    return {lines, weight * lines / sharers, weight * lines * real(extent) / real(inside)};
  }

  /// The wgmma and mma.sync kernels.
  double staged() const {
    const bool clustered = plan_.cluster_size() > 1;
    const WgmmaTile tile{plan_.tile_rows, plan_.tile_cols, shape_.mode};

    // The busiest SM's work.
    const std::int64_t waves = ceil_div(grid_.tiles() * plan_.k_splits - plan_.stream_tiles,
                                        workers_of(gpu_, plan_) / plan_.blocks_per_sm);
    const int stream_workers = std::max(1, plan_.stream_workers);
    const double tiles = real(waves + ceil_div(plan_.stream_tiles, stream_workers));
    const double steps = real(waves * ceil_div(grid_.k_steps, plan_.k_splits) +
                              ceil_div(plan_.stream_tiles * grid_.k_steps, stream_workers));
    const double slabs = real(ceil_div(std::min<std::int64_t>(shape_.m, tile.rows), slab_rows));
    const double area = slabs * tile.cols;

    const StepLoads a = loads(shape_.a, shape_.m, tile.rows, plan_.cluster_cols);
    const StepLoads b = loads(shape_.b, shape_.n, tile.cols, plan_.cluster_rows);
    const double block_lines = a.block_lines + b.block_lines;
    const double l2_lines = (a.all_lines * real(grid_.cols) + b.all_lines * real(grid_.rows)) *
                            real(shape_.batch * grid_.k_steps) / gpu_.sm_count;
    const double work = single() ? c_.split_slowdown : 1;
    const double shared_lines = steps * (work * (slabs * slab_rows + area) + a.lines + b.lines);
    const double multiplying = steps * work * area * c_.multiply_area *
                               (plan_.engine == GemmEngine::wgmma ? 1 : mma_sync_slowdown);
    const double lockstep = !clustered                  ? 1
                            : plan_.cluster_size() == 2 ? c_.pair_slowdown
                                                        : c_.quad_slowdown;
    const double loading =
        overlapped({steps * c_.load_latency / tile.stages(), steps * c_.tma_line * block_lines,
                    c_.l2_line * l2_lines, dram()});

    double time = c_.launch + (clustered ? c_.launch_of_clusters : 0);
    time += overlapped({std::max(multiplying, c_.shared_line * shared_lines), lockstep * loading});
    time += c_.energy_of_shared_line * shared_lines + c_.energy_of_l2_line * l2_lines;

    double finish_area = c_.round_area + (single() ? c_.unscale_area : 0);
    if (!shape_.c_is_whole_vectors && plan_.k_splits == 1) finish_area += c_.ragged_store_area;
    if (plan_.transposed) finish_area += c_.transpose_area;
    if (tile.borrowing_slabs() > 1) finish_area += c_.wait_for_borrowed_area;
    time += tiles * (c_.tile_change + finish_area * area) + c_.store_last_area * area;
    return time + (plan_.stream_k() ? stream_k(area, block_lines) : 0);
  }

  /// What a block of a direct kernel costs: of its SM's time, and in all if it has the SM alone.
  struct BlockCosts {
    double fixed;
    double step;
    double fixed_latency;
    double step_latency;
  };

  BlockCosts direct_block() const {
    if (plan_.tile_rows == fragment_rows) {
      return {c_.tiny_block, c_.tiny_step, c_.tiny_latency, c_.tiny_step_latency};
    }
    const double area = real(plan_.tile_rows) * plan_.tile_cols / slab_rows;
    const double stores = c_.direct_store_area * area * output_bytes(shape_.mode) / 2 *
                          (shape_.c_is_whole_vectors ? 1 : c_.direct_ragged_store);
    const auto edge = [&](InputLayout input, int size) {
      return size * (input.is_aligned() ? 1 : single() ? c_.f32_unaligned : c_.direct_unaligned);
    };
    const double edges = edge(shape_.a, plan_.tile_rows) + edge(shape_.b, plan_.tile_cols);
    if (!single()) {
      return {c_.direct_block + stores, c_.direct_step_area * area + c_.direct_step_edge * edges,
              c_.direct_latency, c_.direct_step_latency};
    }
    const double slowdown = plan_.engine == GemmEngine::direct_fma ? fma_slowdown : 1;
    const double step = slowdown * c_.f32_step_area * area + c_.f32_step_edge * edges;
    return {c_.f32_block + stores, step, c_.f32_latency + stores, c_.f32_step_latency + step};
  }

  double direct() const {
    const std::int64_t blocks = ceil_div(grid_.tiles() * plan_.k_splits, gpu_.sm_count);
    const double waves = real(ceil_div(blocks, plan_.blocks_per_sm));
    const double steps = real(ceil_div(grid_.k_steps, plan_.k_splits));
    const BlockCosts block = direct_block();
    return c_.direct_launch +
           overlapped({real(blocks) * (block.fixed + steps * block.step),
                       waves * (block.fixed_latency + steps * block.step_latency),
                       c_.direct_dram * dram()});
  }

  GemmShape shape_;  ///< As the kernel sees it.
  const GpuTraits& gpu_;
  const GemmPlan& plan_;
  const GemmCosts& c_;
  GemmGrid grid_;
};

}  // namespace

double estimated_nanoseconds(const GemmShape& shape, const GpuTraits& gpu, const GemmPlan& plan,
                             const GemmCosts& costs) {
  return CostModel(shape, gpu, plan, costs).total();
}

}  // namespace headroom::kernels
