#include "diagnose/counters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "diagnose/findings/findings.hpp"
#include "diagnose/wording.hpp"
#include "model/format.hpp"
#include "model/occupancy.hpp"
#include "model/text.hpp"
#include "record/counters.hpp"

namespace headroom::diagnosis {
namespace {

/// A kernel that keeps no unit this busy is waiting. Nsight Compute draws the same line.
constexpr double busy = 0.6;
/// No speedup is promised beyond what a unit this idle would allow.
constexpr double least_share = 0.001;

/// A row's counters, with an absent one as zero.
struct Profile {
  const Row& row;

  double operator[](Counter name) const { return counter(row.result, name).value_or(0); }
  double dram() const { return (*this)[Counter::dram_share]; }
  double memory() const { return std::max(dram(), (*this)[Counter::memory_share]); }
  double compute() const { return (*this)[Counter::compute_share]; }
  double busiest() const { return std::max(memory(), compute()); }
  bool is_waiting() const { return busiest() > 0 && busiest() < busy; }
  double processors() const { return row.device.spec.processors.value_or(0); }

  double product(std::array<std::int64_t, 3> LaunchShape::* member) const {
    if (!row.result.launch) return 0;
    double count = 1;
    for (const auto size : *row.result.launch.*member) count *= static_cast<double>(size);
    return count;
  }
};

/// `gain`, held to what a unit that the cure does not relieve would allow.
double capped(double gain, double unrelieved_share) {
  return std::max(1.0, std::min(gain, 1 / std::max(unrelieved_share, least_share)));
}

Finding cause(FindingId id, const Profile& profile, Counter evidence, double speedup,
              std::string message, std::string next_step) {
  return {.id = id,
          .basis = Basis::measured,
          .message = std::move(message),
          .next_step = std::move(next_step),
          .evidence = {{std::string(name_of(evidence)), profile[evidence]}},
          .max_speedup = speedup};
}

Finding inferred(Finding finding) {
  finding.basis = Basis::inferred;
  return finding;
}

std::optional<Finding> uncoalesced(const Profile& profile) {
  // A warp's row that starts off a boundary touches five sectors for four, and costs little.
  constexpr double scattered = 0.75;
  const double use = profile[Counter::sector_use];
  if (!(use > 0 && use < scattered) || profile.compute() > near_limit) return std::nullopt;
  return cause(FindingId::uncoalesced, profile, Counter::sector_use,
               capped(1 / use, profile.compute()),
               fmt::format("Global accesses touch {} times the 32-byte sectors that they need, so "
                           "{} of the traffic is waste.",
                           rounded(1 / use), percent(1 - use)),
               "Let neighbouring threads touch neighbouring addresses: store each field in an "
               "array of its own, or stage through shared memory.");
}

std::optional<Finding> bank_conflicts(const Profile& profile) {
  const double lost = std::min(profile[Counter::conflict_share], 1 - least_share);
  if (lost < notable_loss) return std::nullopt;
  const double ways = profile[Counter::conflict_ways];
  return cause(
      FindingId::bank_conflicts, profile, Counter::conflict_share,
      capped(1 / (1 - lost), std::max(profile.dram(), profile.compute())),
      fmt::format("Bank conflicts in shared memory fill {} of all cycles{}.", percent(lost),
                  ways > 1 ? ": one access takes " + rounded(ways) + " passes" : ""),
      "Pad each row of the shared array by one element, or swizzle its index.");
}

std::optional<Finding> divergence(const Profile& profile) {
  constexpr double divergent = 0.75;
  const double use = profile[Counter::active_lanes] / warp_size;
  if (!(use > 0 && use < divergent) || profile.compute() * (1 - use) < notable_loss) return {};
  return cause(FindingId::divergence, profile, Counter::active_lanes,
               capped(1 / use, profile.dram()),
               fmt::format("The average instruction runs on {} of a warp's 32 lanes.",
                           rounded(profile[Counter::active_lanes])),
               "Give the threads of a warp the same path: branch by warp, or compact the work.");
}

std::optional<Finding> local_memory(const Profile& profile) {
  const double fraction = std::min(profile[Counter::local_fraction], 1 - least_share);
  if (fraction * profile.memory() < notable_loss) return std::nullopt;
  return cause(FindingId::local_memory, profile, Counter::local_fraction,
               capped(1 / (1 - fraction), profile.compute()),
               fmt::format("Local memory is {} of the traffic through L1: an array or spilled "
                           "registers live off the chip.",
                           percent(fraction)),
               "Index per-thread arrays by constants or move them to shared memory; "
               "nvcc -Xptxas -v shows the stack frame and the spills.");
}

std::optional<Finding> fp64_promotion(const Profile& profile) {
  const std::string& signature = profile.row.result.kernel;
  const double share = profile[Counter::fp64_share];
  if (share < notable_loss || !contains(signature, "float") || contains(signature, "double")) {
    return std::nullopt;
  }
  const auto& peaks = profile.row.device.peaks.math;
  const bool has_both = peaks.contains(MathUnit::fp32) && peaks.contains(MathUnit::fp64);
  const double ratio = has_both ? peaks.at(MathUnit::fp32).rate / peaks.at(MathUnit::fp64).rate : 2;
  return inferred(cause(FindingId::fp64_promotion, profile, Counter::fp64_share,
                        capped(ratio / share, profile.dram()),
                        fmt::format("The kernel takes floats and no doubles, yet the FP64 unit is "
                                    "{} busy.",
                                    percent(share)),
                        "Unless that is meant, give literals an f suffix: 0.5f, not 0.5."));
}

std::optional<Finding> atomic_contention(const Profile& profile) {
  constexpr double hot_slice = 0.2;
  const double share = profile[Counter::atomic_share];
  const double useful = std::max(profile.dram(), profile.compute());
  if (share < std::max(hot_slice, 2 * useful)) return std::nullopt;
  return inferred(cause(FindingId::atomic_contention, profile, Counter::atomic_share,
                        capped(INFINITY, useful),
                        fmt::format("The atomic unit of one L2 slice is {} busy, and DRAM and the "
                                    "SMs at most {}: threads queue for the same addresses.",
                                    percent(share), percent(useful)),
                        "Reduce within each warp or block first, then add once for the block."));
}

std::optional<Finding> too_few_blocks(const Profile& profile) {
  constexpr double threads_to_hide_latency = 256;
  const double blocks = profile.product(&LaunchShape::grid);
  const double threads = blocks * profile.product(&LaunchShape::block);
  const double share = std::min(blocks, threads / threads_to_hide_latency) / profile.processors();
  if (!(share > 0 && share < near_limit) || !profile.is_waiting()) return std::nullopt;
  return cause(FindingId::too_few_threads, profile, Counter::waves,
               capped(INFINITY, profile.busiest()),
               fmt::format("{} threads in {} blocks cannot fill {} SMs.", with_commas(threads),
                           with_commas(blocks), profile.processors()),
               "Split the work further, so that every SM gets several blocks.");
}

std::optional<Finding> partial_wave(const Profile& profile) {
  const double each = profile.product(&LaunchShape::grid) / profile.processors();
  if (!(each > 1 && std::isfinite(each))) return std::nullopt;
  const double share = std::max(each / std::ceil(each), profile[Counter::active_share]);
  if (share > near_limit) return std::nullopt;
  return cause(FindingId::wave_quantization, profile, Counter::waves,
               capped(1 / share, profile.dram()),
               fmt::format("{} blocks do not divide evenly among {} SMs, which idle for {} of the "
                           "time.",
                           with_commas(profile.product(&LaunchShape::grid)), profile.processors(),
                           percent(1 - share)),
               "Launch a multiple of the SM count, or many smaller blocks.");
}

std::optional<Finding> low_occupancy(const Profile& profile) {
  constexpr double enough = 0.5;
  const double occupancy = profile[Counter::occupancy];
  if (!(occupancy > 0 && occupancy < enough) || !profile.is_waiting()) return std::nullopt;
  return inferred(cause(
      FindingId::low_occupancy, profile, Counter::occupancy,
      capped(1 / occupancy, profile.busiest()),
      fmt::format("No unit is more than {} busy, and an SM has room for only {} of its warps, "
                  "which may be too few to hide the waits.",
                  percent(profile.busiest()), percent(occupancy)),
      "ncu's WarpStateStats section would confirm it. Tensor-core kernels often run this way by "
      "design; in others, use fewer registers or less shared memory."));
}

Finding verdict(const Profile& profile, double fraction) {
  const auto& clock = profile.row.result.clock;
  const bool is_at_limit = fraction >= near_limit;
  std::vector<std::string> shares;
  for (const auto& [name, unit] : {std::pair{Counter::dram_share, "DRAM"},
                                   {Counter::memory_share, "the busiest memory unit"},
                                   {Counter::compute_share, "the busiest unit of an SM"}}) {
    if (const auto share = counter(profile.row.result, name)) {
      shares.push_back(fmt::format("{} at {}", unit, percent(*share)));
    }
  }
  Finding finding{
      .id = is_at_limit ? FindingId::at_limit : FindingId::below_limit,
      .basis = Basis::measured,
      .message = fmt::format("The profile{} has {}.", clock ? ", at " + to_text(*clock) + "," : "",
                             listed(shares)),
      .evidence = {{"dram_share", profile.dram()}, {"compute_share", profile.compute()}}};
  if (is_at_limit) {
    finding.next_step = profile.dram() > profile.compute()
                            ? "To go faster, move fewer bytes: a narrower type, or fused kernels."
                            : "To go faster, run fewer instructions, or use a narrower type.";
  } else if (shares.size() == 1) {
    finding.next_step = "Another unit may be busier: ncu's SpeedOfLight section has them all.";
  } else {
    finding.next_step = profile.is_waiting()
                            ? "It mostly waits. The stall reasons of ncu --set full would say why."
                            : "With --op, --shape and --dtype, it would be held to its own roof.";
  }
  return finding;
}

}  // namespace

void add_counter_findings(const Row& row, std::vector<Finding>& findings) {
  if (row.result.counters.empty()) return;
  for (const auto find : {uncoalesced, bank_conflicts, divergence, local_memory, fp64_promotion,
                          atomic_contention, too_few_blocks, partial_wave, low_occupancy}) {
    if (auto finding = find(Profile{row})) findings.push_back(std::move(*finding));
  }
}

bool judge_by_counters(const Row& row, Result& result) {
  const Profile profile{row};
  const double fraction = std::max(profile.dram(), profile.compute());
  if (result.problem.op != Op::custom || !(fraction > 0)) return false;
  result.fraction_of_limit = fraction;
  result.bound = profile.is_waiting()                   ? Bound::latency
                 : profile.compute() > profile.memory() ? Bound::compute
                                                        : Bound::memory;
  if (auto finding = launch_bound(row)) result.findings.push_back(std::move(*finding));
  // A busy unit is not at its limit while it is busy with waste.
  const bool is_explained =
      std::ranges::count(result.findings, Basis::measured, &Finding::basis) > 0;
  if (fraction >= near_limit ? result.findings.empty() : !is_explained) {
    result.findings.push_back(verdict(profile, fraction));
  }
  return true;
}

}  // namespace headroom::diagnosis
