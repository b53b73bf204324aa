#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "diagnose/program/remedies.hpp"
#include "model/format.hpp"
#include "model/text.hpp"

namespace headroom::diagnosis {
namespace {

constexpr double schedulers_in_sm = 4;
constexpr double most_used_by_too_few = 0.6;
constexpr double most_low_occupancy = 0.25;
constexpr double least_tail_waste = 0.2;

/// Shorter blocks are bound by the memory, which a last wave of few blocks has to itself.
constexpr Seconds shortest_telling_wave{20e-6};

/// The slow paths of sin and printf keep this much, and seldom touch it.
constexpr Bytes harmless_local_memory{64};

/// Where a trace shows a fault but not its cost, it is ranked at this share of the kernel's time.
constexpr double assumed_cost = 0.25;
constexpr const char* assumption =
    "A trace cannot tell the cost; a quarter of its time is assumed.";
constexpr const char* inspect_it = "`headroom kernel` on its source measures the effect.";

bool is_named_like(const TracedRow& kernel, std::initializer_list<std::string_view> parts) {
  const std::string name = lowercase(kernel.result().kernel);
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(name, part); });
}

/// A kernel that talks to other GPUs spends its time waiting for them, on few blocks by design.
bool is_judged(const TracedRow& kernel) {
  return kernel.occupancy && kernel.occupancy->blocks_per_sm > 0 &&
         kernel.result().seconds >= 2 * brief_work && !is_named_like(kernel, {"nccl", "nvshmem"});
}

/// Libraries' tensor kernels trade occupancy for registers and shared memory on purpose.
bool is_tuned(const TracedRow& kernel) {
  return kernel.traced.gemm || is_named_like(kernel, {"cutlass", "cublas", "cudnn", "nvjet", "xmma",
                                                      "gemm_wgmma", "flash", "fmha", "triton_tem"});
}

/// What `share` of the kernel's time is worth. Other streams may have used what it left idle.
Seconds worth(const TracedRow& kernel, double share) {
  if (kernel.row.limit) share = std::min(share, 1 - kernel.row.fraction() / near_limit);
  return kernel.traced.alone * std::min(share, 1 - brief_work / kernel.result().seconds);
}

}  // namespace

std::optional<Remedy> add_threads(const TracedRow& kernel) {
  if (!is_judged(kernel)) return std::nullopt;
  const double blocks = blocks_of(*kernel.result().launch);
  const double threads = threads_per_block(*kernel.result().launch);
  const double sms = *kernel.row.device.spec.processors;
  const double warps = blocks * std::ceil(threads / warp_size);
  const double lanes = std::min(1.0, threads / warp_size);
  const double used = lanes * std::min({1.0, blocks / sms, warps / (schedulers_in_sm * sms)});
  if (used > most_used_by_too_few) return std::nullopt;

  const char* next_step =
      lanes < 1 ? "Use blocks of 128 threads or more, with a thread for each element."
                : "Split the work among more blocks, or run independent launches on other streams.";
  return Remedy{
      {.id = FindingId::too_few_threads,
       .message =
           fmt::format("The grid of {} is {} x {} threads, which can use {} of this GPU's {} SMs.",
                       kernel.name(), with_commas(blocks), threads, percent(used), sms),
       .next_step =
           kernel.traced.gemm ? "Batch it with others, or multiply larger matrices." : next_step,
       .evidence = {{"blocks", blocks}, {"threads", threads}, {"used", used}}},
      worth(kernel, 1 - used)};
}

std::optional<Remedy> fill_last_wave(const TracedRow& kernel) {
  if (!is_judged(kernel)) return std::nullopt;
  const double blocks = blocks_of(*kernel.result().launch);
  const double sms = *kernel.row.device.spec.processors;
  // Blocks that all fit at once still take turns, if some SMs have one more than the rest.
  const bool fits = kernel.occupancy->waves <= 1;
  const double wave = fits ? sms : sms * kernel.occupancy->blocks_per_sm;
  const double waves = blocks / wave;
  const double waste = 1 - waves / std::ceil(waves);
  if (waves <= 1 || waste < least_tail_waste ||
      kernel.result().seconds / std::ceil(waves) < shortest_telling_wave) {
    return std::nullopt;
  }
  return Remedy{
      {.id = FindingId::wave_quantization,
       .message = fmt::format(
           "The {} blocks of {} make {:.4g} waves of {}, which take as long as {} "
           "if each wave takes the same time.",
           with_commas(blocks), kernel.name(), waves, with_commas(wave), std::ceil(waves)),
       .next_step =
           fmt::format("Choose sizes that give {} or {} blocks, or many smaller ones.",
                       with_commas(std::floor(waves) * wave), with_commas(std::ceil(waves) * wave)),
       .evidence = {{"blocks", blocks}, {"waves", waves}}},
      worth(kernel, waste)};
}

std::optional<Remedy> raise_occupancy(const TracedRow& kernel) {
  if (!is_judged(kernel) || is_tuned(kernel)) return std::nullopt;
  const Occupancy& occupancy = *kernel.occupancy;
  // A grid that fits at once has no more warps to give.
  if (occupancy.share > most_low_occupancy || occupancy.waves <= 1) return std::nullopt;
  const LaunchShape& launch = *kernel.result().launch;
  const bool lacks_registers = occupancy.scarce == Scarce::registers;
  const std::string cause =
      lacks_registers
          ? fmt::format("{} registers a thread", launch.registers.value_or(0))
          : to_text(launch.shared_memory.value_or(Bytes{})) + " of shared memory a block";
  return Remedy{
      {.id = FindingId::low_occupancy,
       .message = fmt::format("With {}, {} fills {} of an SM's warp slots, so it may not hide its "
                              "latencies. {}",
                              cause, kernel.name(), percent(occupancy.share), assumption),
       .next_step =
           fmt::format("{} {}",
                       lacks_registers ? "Cap its registers with __launch_bounds__."
                                       : "Use less shared memory, or more threads a block.",
                       inspect_it),
       .evidence = {{"occupancy", occupancy.share}}},
      worth(kernel, assumed_cost)};
}

std::optional<Remedy> avoid_local_memory(const TracedRow& kernel) {
  const Bytes local = kernel.traced.local_memory.value_or(Bytes{});
  if (local <= harmless_local_memory || !is_judged(kernel) || is_tuned(kernel)) return std::nullopt;
  return Remedy{{.id = FindingId::local_memory,
                 .message = fmt::format(
                     "Each thread of {} keeps {} in local memory: spilled registers, or an "
                     "array with a variable index. {}",
                     kernel.name(), to_text(local), assumption),
                 .next_step = fmt::format("Index arrays by constants, or allow more registers. {}",
                                          inspect_it),
                 .evidence = {{"local_memory", local.value}}},
                worth(kernel, assumed_cost)};
}

}  // namespace headroom::diagnosis
