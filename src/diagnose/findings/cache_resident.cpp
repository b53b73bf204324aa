#include <fmt/core.h>

#include "diagnose/findings/findings.hpp"
#include "diagnose/wording.hpp"
#include "model/format.hpp"

namespace headroom::diagnosis {
namespace {

/// A cache holds too little of a working set this many times its size to matter.
constexpr double dwarfs_cache = 16;

std::string why_cached(const Row& row, bool beats_dram) {
  const Bytes bytes = row.work.bytes();
  if (row.result.looped_in_kernel) {
    return "The loop that repeats the work is inside the kernel, so each block finds its data "
           "still "
           "in the cache";
  }
  if (row.result.is_rate_only()) {
    return beats_dram ? "Unless the timer is wrong, the data is small enough to stay in a cache"
                      : "";
  }
  if (const auto cache = cache_holding(row.device, bytes); cache && !row.is_cold()) {
    return fmt::format(
        "The {} of data fits in the {} {}, so {} the cache, not DRAM", to_text(bytes),
        to_text(cache->size), cache_text(cache->level),
        row.result.timing || beats_dram ? "this measures" : "a timing loop would measure");
  }
  if (!beats_dram) return {};
  const auto cache = last_level_cache(row.device);
  if (!cache) {
    if (row.is_cold() || row.device.kind == DeviceKind::cpu) return {};
    return fmt::format("The size of the cache is unknown, but it may hold much of this {}",
                       to_text(bytes));
  }
  const Bytes cacheable = row.is_cold() ? row.work.written : bytes;
  if (bytes > dwarfs_cache * cache->size || cacheable * dwarfs_cache < bytes) return {};
  const auto name = fmt::format("{} {}", to_text(cache->size), cache_text(cache->level));
  return row.is_cold() ? "The last writes are still in the " + name + " when the timer stops"
                       : "Part of the data stays in the " + name + " between launches";
}

}  // namespace

std::optional<Finding> cache_resident(const Row& row) {
  if (!row.bound_by(Bound::memory)) return std::nullopt;
  const auto dram = dram_roof(row.device, row.work);
  const Bandwidth rate = row.work.bytes() / row.result.seconds;
  const bool beats_dram = dram && rate > dram->rate * row.noise();
  std::string message = why_cached(row, beats_dram);
  if (message.empty()) return std::nullopt;
  if (beats_dram) {
    message += fmt::format(": {} is {} of the DRAM {}", to_text(rate), percent(rate / dram->rate),
                           dram->source == RoofSource::peak ? "peak" : "ceiling");
  }
  Finding finding{.id = FindingId::cache_resident,
                  .basis = row.basis(),
                  .message = message + ".",
                  .next_step = row.is_cold()
                                   ? "To measure DRAM alone, use a larger size."
                                   : "To measure DRAM, use data several times the size of the "
                                     "cache, or fill the cache with other data between launches."};
  if (!row.result.is_rate_only()) finding.evidence["working_set"] = row.work.bytes().value;
  if (const auto cache = last_level_cache(row.device))
    finding.evidence["cache"] = cache->size.value;
  return finding;
}

}  // namespace headroom::diagnosis
