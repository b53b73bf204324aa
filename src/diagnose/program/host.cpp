#include <fmt/core.h>

#include <algorithm>

#include "diagnose/program/remedies.hpp"
#include "model/format.hpp"

// What the host makes the GPU wait for. Each idle moment belongs to one of these findings.
namespace headroom::diagnosis {
namespace {

constexpr double least_launches = 20;
/// A first allocation or two leave this much in any program.
constexpr Seconds least_idle{1e-3};

/// A transfer at more than this share of the link has little to gain.
constexpr double slow_share_of_link = 0.7;
/// A transfer of less cannot reach the link's rate, whatever its memory.
constexpr Bytes small_transfer = mebibyte;

/// The host time that tracing adds to a launch outside a graph, and to a GEMM with its log.
constexpr Seconds tracing_a_launch{1.5e-6};
constexpr Seconds tracing_a_gemm{10e-6};
/// The work of so few dropped records, as a share of the calls, fills little of the idle time.
constexpr double harmless_dropped = 0.01;

/// The rows that a finding is about, and their sums.
struct Culprits {
  std::vector<std::size_t> rows{};
  double calls = 0;
  double graph_calls = 0;
  Seconds total{};
  Seconds saving{};
  Seconds by_tracing{};  ///< The most of `saving` that tracing itself may have caused.
  const TracedRow* largest = nullptr;
  Seconds largest_saving{};

  void add(const TracedRow& row, Seconds row_saving) {
    if (!(row_saving.value > 0)) return;
    rows.push_back(row.index);
    calls += row.calls();
    graph_calls += static_cast<double>(row.traced.graph_calls);
    total += row.traced.total;
    saving += row_saving;
    by_tracing +=
        std::min(row_saving, (row.traced.gemm ? tracing_a_gemm : tracing_a_launch) *
                                 (row.calls() - static_cast<double>(row.traced.graph_calls)));
    if (row_saving <= largest_saving) return;
    largest = &row;
    largest_saving = row_saving;
  }
};

/// Whether the gaps before the row's calls are the price of their number.
bool is_too_many(const TracedRow& row) {
  return row.is_brief() && (!row.crosses_link() || row.row.limit);
}

/// Why the program may not have these waits when it is not traced; empty if it surely has.
std::string doubt_about(const Culprits& awaited, std::span<const TracedRow> rows,
                        const Trace& trace) {
  double calls = 0;
  for (const TracedRow& row : rows) calls += row.calls();
  if (static_cast<double>(trace.dropped) > harmless_dropped * calls) {
    return " Work whose records were dropped may have filled these waits.";
  }
  if (awaited.by_tracing < awaited.saving / 2) return "";
  return " Tracing may cause most of these waits, so time the program without it too.";
}

}  // namespace

std::optional<Remedy> batch_launches(std::span<const TracedRow> rows, const Trace& trace) {
  Culprits brief;
  for (const TracedRow& row : rows) {
    if (is_too_many(row) && !row.crosses_link()) brief.add(row, row.traced.gaps);
  }
  if (brief.calls < least_launches) return std::nullopt;
  const Seconds mean = brief.total / brief.calls;
  const Seconds gap = brief.saving / brief.calls;
  const std::string doubt = doubt_about(brief, rows, trace);
  return Remedy{
      {.id = FindingId::launch_bound,
       .basis = doubt.empty() ? Basis::measured : Basis::inferred,
       .message =
           fmt::format("{} launches run for {} on average, and the GPU waits {} for each. "
                       "It waits most for {}.{}",
                       with_commas(brief.calls), to_text(mean), to_text(gap), brief.largest->name(),
                       doubt.empty() ? " Tracing lengthens these waits a little." : doubt),
       .next_step = brief.graph_calls > brief.calls / 2
                        ? "They are in a graph already: fuse them, or give each more work."
                        : "Capture them in a CUDA graph, fuse them, or give each more work.",
       .evidence = {{"launches", brief.calls}, {"seconds", mean.value}, {"gap", gap.value}},
       .results = std::move(brief.rows)},
      brief.saving};
}

std::optional<Remedy> keep_gpu_fed(std::span<const TracedRow> rows, const Trace& trace) {
  Culprits awaited;
  for (const TracedRow& row : rows) {
    awaited.add(row, row.traced.waits + (is_too_many(row) ? Seconds{} : row.traced.gaps));
  }
  if (awaited.saving < least_idle) return std::nullopt;
  Seconds longest{};
  for (const Timeline& timeline : trace.timelines)
    longest = std::max(longest, timeline.longest_wait);
  const std::string doubt = doubt_about(awaited, rows, trace);
  return Remedy{
      {.id = FindingId::gpu_idle,
       .basis = doubt.empty() ? Basis::measured : Basis::inferred,
       .message = fmt::format(
           "The GPU has nothing to run for {}, {} of that just before {}.{}{}",
           to_text(awaited.saving), percent(awaited.largest_saving / awaited.saving),
           awaited.largest->name(),
           longest.value > 0 ? " The longest wait is " + to_text(longest) + "." : "", doubt),
       .next_step = "See what the host does there. Prepare the next input while the GPU works, and "
                    "remove needless waits for results, such as .item() or cudaDeviceSynchronize.",
       .evidence = {{"idle", awaited.saving.value}, {"longest_wait", longest.value}},
       .results = {awaited.largest->index}},
      awaited.saving};
}

std::optional<Remedy> speed_up_transfers(std::span<const TracedRow> rows, Activity direction,
                                         bool pageable) {
  Culprits slow;
  Bytes bytes{};
  Seconds time{};
  Seconds at_link{};
  for (const TracedRow& row : rows) {
    const Traced& traced = row.traced;
    if (traced.activity != direction || traced.pageable != pageable || !row.row.limit) continue;
    const Seconds least = row.row.limit->time * row.calls();
    // One that was hidden behind a kernel cost nothing.
    const bool is_slow = least < slow_share_of_link * traced.elapsed;
    const Seconds saving = (is_slow ? traced.alone * (1 - least / traced.total) : Seconds{}) +
                           (is_too_many(row) ? traced.gaps : Seconds{});
    if (!(saving.value > 0)) continue;
    slow.add(row, saving);
    bytes += *row.result().bytes * row.calls();
    time += traced.total;
    at_link += least;
  }
  if (slow.rows.empty() || !(at_link.value > 0)) return std::nullopt;

  const Bytes piece = *slow.largest->result().bytes;
  const char* cure =
      "Something else may be using the link, or the memory may be on a far NUMA node.";
  if (pageable) cure = "Use pinned memory: cudaMallocHost, or pin_memory=True. Allocate it once.";
  if (piece < small_transfer)
    cure = "Gather them into a few large transfers, or keep the data on the GPU.";
  return Remedy{
      {.id = FindingId::slow_transfer,
       .basis = Basis::measured,
       .message = fmt::format(
           "{} {}{} {} in {}{}, at {}; the link does {}.", with_commas(slow.calls),
           slow.largest->result().impl, slow.calls == 1 ? " moves" : "s move", to_text(bytes),
           to_text(time), piece < small_transfer ? ", mostly in pieces of " + to_text(piece) : "",
           to_text(bytes / time), to_text(bytes / at_link)),
       .next_step = cure,
       .evidence = {{"bytes", bytes.value},
                    {"bandwidth", (bytes / time).value},
                    {"link", (bytes / at_link).value}},
       .results = std::move(slow.rows)},
      slow.saving};
}

}  // namespace headroom::diagnosis
