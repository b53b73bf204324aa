#include "diagnose/program.hpp"

namespace headroom::diagnosis {
namespace {

/// A first allocation or two leave this much in any program.
constexpr Seconds least_idle{1e-3};

std::vector<Remedy> gpu_idle(const Program& program) {
  Waits waits;
  for (const Evidence* row : program.rows) {
    const Traced& traced = *row->traced();
    waits.add(*row, traced.waits + (is_called_too_often(*row) ? Seconds{} : traced.gaps));
  }
  if (waits.lost < least_idle) return {};
  Seconds longest{};
  for (const Timeline& timeline : program.trace.timelines)
    longest = std::max(longest, timeline.longest_wait);
  return {waits.remedy(
      {.id = FindingId::gpu_idle,
       .message = fmt::format(
           "The GPU has nothing to run for {}, {} of that just before {}.{}", to_text(waits.lost),
           percent(waits.largest_lost / waits.lost), traced_name(*waits.largest),
           longest.value > 0 ? " The longest wait is " + to_text(longest) + "." : ""),
       .next_step = "See what the host does there. Prepare the next input while the GPU works, and "
                    "remove needless waits for results, such as .item() or cudaDeviceSynchronize.",
       .evidence = {{"idle", waits.lost.value}, {"longest_wait", longest.value}},
       .results = {waits.largest->index}},
      program)};
}

}  // namespace

template <>
Rule rule<FindingId::gpu_idle>() {
  return {.in_program = gpu_idle};
}

}  // namespace headroom::diagnosis
