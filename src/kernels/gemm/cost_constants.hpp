#pragma once

namespace headroom::kernels {

/// The cost model's constants, in nanoseconds unless they are factors. scripts/gemm-cost fits them
/// to the times of many plans for many shapes, and rewrites the numbers here. These are an H200's.
///
/// An area is a tile's slabs times its columns, and a line is 128 bytes.
struct GemmCosts {
  double launch = 4219;
  double launch_of_clusters = 182.2;

  // Work that overlaps.
  double multiply_area = 1.146;
  /// A stage of f32 parts has six instructions in place of four.
  double split_slowdown = 1.515;
  double shared_line = 0.4044;
  double tma_line = 0.7601;
  double l2_line = 0.2658;
  /// The stages share it.
  double load_latency = 1091;
  /// Factors on the time at DRAM's peak. L2 holds some of C until after the kernel.
  double dram_read = 1.024;
  double dram_write = 0.01577;
  double dram_reread = 1.194;
  /// Factors on the loads of a cluster, whose blocks wait for each other.
  double pair_slowdown = 1.092;
  double quad_slowdown = 1.029;

  // Power sets the clock, so even work that is hidden costs time.
  double energy_of_shared_line = 0.02644;
  double energy_of_l2_line = 0.09039;

  // A line that straddles two of L2's counts as more than one.
  double straddling_whole_sectors = 1.447;
  double straddling_part_sectors = 2.514;

  // Finishing tiles.
  double tile_change = 883.4;
  double round_area = 0.7799;
  double transpose_area = 0.2842;
  double unscale_area = 5.708;
  double ragged_store_area = 4.255;
  double wait_for_borrowed_area = 0.7081;
  double store_last_area = 3.213;

  // Dividing k.
  double hand_over_area = 8.485;
  double wait_for_helper = 581.2;
  double gather_area = 0.09401;
  double unshared_line = 0.1743;
  double launch_of_sum = 841.3;
  double add_split = 766.9;
  double split_byte = 0.0004271;

  // Copying the inputs. The factors are on the time to read them at DRAM's peak.
  double launch_of_repack = 2358;
  double repacking = 2.018;
  double launch_of_parts = 7059;
  double making_parts = 2.654;

  // The direct kernels, whose blocks share an SM. A block's edge is its rows plus its columns.
  double direct_launch = 4167;
  double direct_dram = 1.364;
  double direct_store_area = 2.203;
  double direct_ragged_store = 1.385;
  double direct_block = 119.5;
  double direct_step_area = 1.038;
  double direct_step_edge = 1.794;
  double direct_unaligned = 2.262;
  double direct_latency = 2469;
  double direct_step_latency = 1173;
  double tiny_block = 24.65;
  double tiny_step = 52.1;
  double tiny_latency = 24.41;
  double tiny_step_latency = 589.8;
  double f32_block = 58.99;
  double f32_step_area = 5.996;
  double f32_step_edge = 2.032;
  double f32_unaligned = 1.53;
  double f32_latency = 526.4;
  double f32_step_latency = 312.3;
};

}  // namespace headroom::kernels
