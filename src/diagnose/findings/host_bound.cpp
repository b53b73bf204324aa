#include "diagnose/rule.hpp"

namespace headroom::diagnosis {
namespace {

Words host_words(const Evidence& row) {
  const Result& result = row.result;
  Words words{fmt::format("The GPU waited for the host, so these {} are not the kernel's time.",
                          to_text(row.time)),
              "Capture the launches in a CUDA graph, and take any synchronization, allocation or "
              "other host work out of the call. Or time a larger size."};
  if (const auto& host = result.host_seconds) {
    words.message += fmt::format(" The host takes {} to queue a call.", to_text(*host));
    words.evidence["host_seconds"] = host->value;
  }
  if (const auto& gpu = result.gpu_seconds) {
    words.message += fmt::format(
        " The GPU alone takes {}{}.", to_text(*gpu),
        row.limit ? ", which is " + percent(row.limit->time / *gpu) + " of the limit" : "");
    words.evidence["gpu_seconds"] = gpu->value;
  }
  return words;
}

std::optional<Found> host_bound(const Evidence& row) {
  if (!row.result.host_bound) return std::nullopt;
  Found found{.basis = Basis::measured, .words = [&row] { return host_words(row); }};
  if (const auto& gpu = row.result.gpu_seconds; gpu > Seconds{} && gpu < row.time) {
    found.max_speedup = within_limit(row, row.time / *gpu);
  }
  return found;
}

}  // namespace

template <>
Rule rule<FindingId::host_bound>() {
  return {.kind = Kind::mistiming, .means_waiting = true, .in_row = host_bound};
}

}  // namespace headroom::diagnosis
