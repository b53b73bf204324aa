#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "diagnose/kernel/causes.hpp"
#include "model/format.hpp"

namespace headroom::diagnosis {
namespace {

constexpr double threads_to_fill_an_sm = 1024;

/// More warps hide waits, but they do not make the busiest part's work any less.
Seconds saving_from_more_warps(const Load& load, double factor) {
  const Part busiest = load.busiest();
  const Seconds spread = load.busy(busiest) * (busiest >= Part::l1             ? load.balance
                                               : busiest == Part::block_starts ? 0
                                                                               : 1);
  // The estimate of a part's work may be high, and another finding's cure may lessen it.
  return load.time() - std::max(load.time() / factor, spread / 2);
}

}  // namespace

Finding small_grid_finding(const LaunchShape& launch, int processors) {
  const double blocks = blocks_of(launch);
  const double threads = blocks * threads_per_block(launch);
  return {.id = FindingId::too_few_threads,
          .message = blocks < processors
                         ? fmt::format("{} threads in {} block{} leave {} of the {} SMs idle.",
                                       with_commas(threads), blocks, blocks == 1 ? "" : "s",
                                       processors - blocks, processors)
                         : fmt::format("{} threads give each of the {} SMs only {} warps, too few "
                                       "to hide their waits.",
                                       with_commas(threads), processors,
                                       brief(threads / warp_size / processors)),
          .next_step = fmt::format("Split the work among {} threads or more: if each runs a long "
                                   "loop, share that out and combine the results.",
                                   with_commas(threads_to_fill_an_sm * processors)),
          .evidence = {{"threads", threads}, {"blocks", blocks}}};
}

Finding last_wave_finding(const LaunchShape& launch, int processors, int blocks_per_sm) {
  const double blocks = blocks_of(launch);
  const double wave = static_cast<double>(processors) * blocks_per_sm;
  const double waves = blocks / wave;
  return {
      .id = FindingId::wave_quantization,
      .message = fmt::format("{} blocks are {:.2f} rounds of {} for each of {} SMs, and take as "
                             "long as {}: {} of the GPU idles.",
                             with_commas(blocks), waves,
                             blocks_per_sm == 1 ? "one" : std::to_string(blocks_per_sm), processors,
                             std::ceil(waves), percent(1 - waves / std::ceil(waves))),
      .next_step = fmt::format("Launch a multiple of {} blocks, or many smaller ones.", wave),
      .evidence = {{"blocks", blocks}, {"waves", waves}},
      .max_speedup = std::ceil(waves) / waves};
}

Finding occupancy_finding(const LaunchShape& launch, const Occupancy& occupancy) {
  std::string reason = fmt::format("a block has {} threads, and an SM takes {} of those",
                                   threads_per_block(launch), occupancy.blocks_per_sm);
  std::string cure = "Use blocks of 128 or 256 threads.";
  if (occupancy.scarce == Scarce::registers) {
    reason = fmt::format("each thread has {} registers", launch.registers.value_or(0));
    cure = "Keep fewer values alive, or cap the registers with __launch_bounds__.";
  } else if (occupancy.scarce == Scarce::shared_memory) {
    reason = fmt::format("each block has {} of shared memory",
                         to_text(launch.shared_memory.value_or(Bytes{})));
    cure = "Use less shared memory, or share it among more threads.";
  }
  return {.id = FindingId::low_occupancy,
          .message = fmt::format("An SM holds only {} warps, {} of its room, since {}.",
                                 occupancy.warps_per_sm, percent(occupancy.share), reason),
          .next_step = cure,
          .evidence = {{"occupancy", occupancy.share}}};
}

std::optional<Cause> small_grid(const Load& load) {
  const double room = load.processors * load.occupancy.warps_per_sm / load.occupancy.share;
  const bool leaves_sms_idle = load.blocks < near_limit * load.processors;
  const bool is_thin = load.occupancy.waves <= 0.75 && load.warps <= room / 2 &&
                       (load.is_waiting() || load.busiest() == Part::dram);
  // Where every scheduler has a warp, a chain that explains the time is the nearer cause.
  const bool is_chained =
      load.chain_time() > 0.75 * load.time() && load.warps >= 4 * load.processors;
  if (!leaves_sms_idle && (!is_thin || is_chained)) return std::nullopt;
  const Seconds saving = saving_from_more_warps(load, room / load.warps);
  Cause cause{small_grid_finding(*load.row.result.launch, static_cast<int>(load.processors)),
              nullptr, leaves_sms_idle ? saving : saving / 2, saving};
  if (leaves_sms_idle) cause.finding.basis = Basis::measured;
  return cause;
}

std::optional<Cause> ragged_last_wave(const Load& load) {
  // Blocks that share a busy SM slow each other, so there a wave is one block for each SM. Blocks
  // that wait do so side by side.
  const int together = load.is_waiting() ? load.occupancy.blocks_per_sm : 1;
  if (load.blocks <= load.processors * together) return std::nullopt;
  if (!load.is_waiting() && load.busiest() < Part::l1) return std::nullopt;
  Cause cause{
      last_wave_finding(*load.row.result.launch, static_cast<int>(load.processors), together)};
  cause.least = load.time() - load.time() / *cause.finding.max_speedup;
  cause.most = std::min(load.time(), 1.05 * cause.least);
  if (!load.is_waiting()) cause.finding.basis = Basis::measured;
  return cause;
}

std::optional<Cause> few_resident_warps(const Load& load) {
  const Occupancy& occupancy = load.occupancy;
  const double threads = threads_per_block(*load.row.result.launch);
  const bool starves_dram = load.busiest() == Part::dram && occupancy.share <= 0.25;
  const bool starts_slowly = load.busiest() == Part::block_starts && threads < 128;
  if (occupancy.waves <= 0.75 ||
      !(starts_slowly || starves_dram || (occupancy.share < 0.5 && load.is_waiting()))) {
    return std::nullopt;
  }
  const double factor = std::max(1 / occupancy.share, 256 / threads);
  const Seconds saving = saving_from_more_warps(load, factor);
  Cause cause{occupancy_finding(*load.row.result.launch, occupancy), nullptr, saving / 2, saving};
  const std::string share = percent(std::min(1.0, load.share(load.busiest())));
  if (starts_slowly) {
    cause.finding.message = fmt::format(
        "The GPU cannot start blocks of {} threads as fast as they end: starting {} of them takes "
        "{} of the time.",
        threads, with_commas(load.blocks), share);
    cause.finding.next_step = "Use blocks of 256 threads, or give each thread more work.";
  } else {
    cause.finding.message +=
        fmt::format(" No part of the GPU is over {} busy, so it waits.", share);
  }
  return cause;
}

}  // namespace headroom::diagnosis
