#pragma once

namespace headroom::kernels {

/// The cost model's constants, in nanoseconds unless they are factors. scripts/gemm-cost fits them
/// to the times of many plans for many shapes, and rewrites the numbers here. These are an H200's.
///
/// An area is a tile's slabs times its columns, and a line is 128 bytes.
struct GemmCosts {
  double launch = 4260;
  double launch_of_clusters = 19.4;

  // Work that overlaps.
  double multiply_area = 1.146;
  /// A stage of f32 parts has six instructions in place of four.
  double split_slowdown = 1.501;
  double shared_line = 0.406;
  double tma_line = 0.9042;
  double l2_line = 0.2658;
  /// The stages share it.
  double load_latency = 1087;
  /// Factors on the time at DRAM's peak. L2 holds some of C until after the kernel.
  double dram_read = 1.013;
  double dram_write = 0.01319;
  double dram_reread = 0.6345;
  /// Factors on the loads of a cluster, whose blocks wait for each other.
  double pair_slowdown = 1.169;
  double quad_slowdown = 1.087;

  // Power sets the clock, so even work that is hidden costs time.
  double energy_of_shared_line = 0.03272;
  double energy_of_l2_line = 0.05506;

  // A line that straddles two of L2's counts as more than one.
  double straddling_whole_sectors = 1.34;
  double straddling_part_sectors = 2.09;

  // Finishing tiles.
  double tile_change = 870.3;
  double round_area = 0.9131;
  double transpose_area = 0.09149;
  double unscale_area = 6.65;
  double ragged_store_area = 3.595;
  double wait_for_borrowed_area = 1.166;
  double store_last_area = 3.665;

  // Dividing k.
  double hand_over_area = 8.167;
  double wait_for_helper = 769.5;
  double gather_area = 0.09401;
  double unshared_line = 0.1873;
  double launch_of_sum = 1125;
  double add_split = 681.4;
  double split_byte = 0.000386;

  // Copying the inputs. The factors are on the time to read them at DRAM's peak.
  double launch_of_repack = 2357;
  double repacking = 1.964;
  double launch_of_parts = 6801;
  double making_parts = 2.646;

  // The direct kernels, whose blocks share an SM. A block's edge is its rows plus its columns.
  double direct_launch = 4211;
  double direct_dram = 1.537;
  double direct_store_area = 2.839;
  double direct_ragged_store = 1.629;
  double direct_block = 116.3;
  double direct_step_area = 1.229;
  double direct_step_edge = 1.78;
  double direct_unaligned = 2.15;
  double direct_latency = 1849;
  double direct_step_latency = 1247;
  double tiny_block = 16.82;
  double tiny_step = 63.71;
  double tiny_latency = 24.41;
  double tiny_step_latency = 894;
  double f32_block = 36.08;
  double f32_step_area = 5.512;
  double f32_step_edge = 2.205;
  double f32_unaligned = 1.255;
  double f32_latency = 310.9;
  double f32_step_latency = 346.7;
};

}  // namespace headroom::kernels
