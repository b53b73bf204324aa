#pragma once

namespace headroom::kernels {

/// The cost model's constants, in nanoseconds unless they are factors. scripts/gemm-cost fits them
/// to the times of many plans for many shapes, and rewrites the numbers here. These are an H200's.
///
/// An area is a tile's slabs times its columns, and a line is 128 bytes.
struct GemmCosts {
  double launch = 4182;
  double launch_of_clusters = 449.6;

  // Work that overlaps.
  double multiply_area = 1.016;
  /// A stage of f32 parts has six instructions in place of four.
  double split_slowdown = 1.498;
  double shared_line = 0.3784;
  double tma_line = 0.6111;
  double l2_line = 0.2658;
  /// The stages share it.
  double load_latency = 1053;
  /// Factors on the time at DRAM's peak. L2 holds some of C until after the kernel.
  double dram_read = 1.012;
  double dram_write = 0.03709;
  double dram_slowdown_of_split_clusters = 1.059;

  // Power sets the clock, so even work that is hidden costs time.
  double energy_of_shared_line = 0.04945;
  double energy_of_l2_line = 0.1844;

  // A line that straddles two of L2's counts as more than one.
  double straddling_whole_sectors = 1.371;
  double straddling_part_sectors = 2.716;

  // Finishing tiles.
  double tile_change = 743.1;
  double round_area = 1.387;
  double transpose_area = 0.2552;
  double unscale_area = 5.862;
  double ragged_store_area = 4.038;
  double wait_for_borrowed_area = 1.801;
  double store_last_area = 2.635;

  // Dividing k.
  double hand_over_area = 8.849;
  double wait_for_helper = 622.1;
  double gather_area = 0.1985;
  double unshared_line = 0.1795;
  double launch_of_sum = 904.1;
  double add_split = 701;
  double split_byte = 0.0004919;

  // Copying the inputs. The factors are on the time to read them at DRAM's peak.
  double launch_of_repack = 2246;
  double repacking = 2.048;
  double launch_of_parts = 6813;
  double making_parts = 2.809;

  // The direct kernels, whose blocks share an SM. A block's edge is its rows plus its columns.
  double direct_launch = 3977;
  double direct_dram = 0.955;
  double direct_store_area = 2.016;
  double direct_ragged_store = 1.29;
  double direct_block = 220.5;
  double direct_step_area = 1.175;
  double direct_step_edge = 1.822;
  double direct_unaligned = 2.271;
  double direct_latency = 2549;
  double direct_step_latency = 995;
  double tiny_block = 3.8;
  double tiny_step = 57.13;
  double tiny_latency = 26.58;
  double tiny_step_latency = 603.3;
  double f32_block = 51.21;
  double f32_step_area = 6.176;
  double f32_step_edge = 1.836;
  double f32_unaligned = 1.668;
  double f32_latency = 1087;
  double f32_step_latency = 256.8;
};

}  // namespace headroom::kernels
