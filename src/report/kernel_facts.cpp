#include "report/kernel_facts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "model/format.hpp"
#include "model/occupancy.hpp"
#include "model/peaks.hpp"
#include "model/roofline.hpp"
#include "model/statistics.hpp"
#include "model/text.hpp"
#include "record/counts.hpp"
#include "report/kernel_lines.hpp"
#include "report/labels.hpp"

namespace headroom {
namespace {

/// Smaller differences in speed come and go between runs.
constexpr double least_gain = 1.03;

bool has_finding(const Result& row, FindingId id) {
  return std::ranges::count(row.findings, id, &Finding::id) > 0;
}

bool differs(const Result& row) { return row.inspection->difference.has_value(); }

std::string ratio_text(double ratio) {
  return fmt::format("{:.{}f}x", ratio, ratio < 10 ? 2 : ratio < 100 ? 1 : 0);
}

std::string time_and_share(const Result& row) {
  if (!row.fraction_of_limit) return to_text(row.seconds);
  return fmt::format("{}, {} of its limit", to_text(row.seconds), percent(*row.fraction_of_limit));
}

std::string place_of(const Run& run, const Finding& finding) {
  if (!finding.line) return "";
  const std::string_view path = path_of(run, finding);
  if (path.empty()) return fmt::format("line {}", *finding.line);
  return fmt::format("{}:{}", file_name(path), *finding.line);
}

std::string promise_of(const Finding& finding) {
  if (!(finding.max_speedup >= least_gain) || finding.id == FindingId::at_limit) return "";
  return "up to " + ratio_text(*finding.max_speedup) + " faster";
}

std::string first_step(const Run& run, const Result& row) {
  if (row.findings.empty()) return "";
  const Finding& first = row.findings.front();
  if (first.id == FindingId::at_limit) return " Only less work would make it much faster.";
  if (first.id == FindingId::below_limit) return " The counts do not single out a cause.";
  const std::string place = place_of(run, first);
  const std::string promise = promise_of(first);
  return fmt::format(" Start with {}{}{}.", name_of(first.id), place.empty() ? "" : " at " + place,
                     promise.empty() ? "" : ": " + promise);
}

std::string heat_verdict(const Run& run, RaceRows heat) {
  const Result& first = heat.front();
  const Result& best = *ranked(heat).front();
  const auto others = std::ranges::count_if(heat, differs);
  std::string text = fmt::format("{} takes {}.", first.impl, time_and_share(first));
  if (first.seconds / best.seconds >= least_gain) {
    text = fmt::format("{} is the fastest, {} the speed of {}: {}.", best.impl,
                       speed_in(heat, best), first.impl, time_and_share(best));
  } else if (others + 1 < std::ssize(heat)) {
    text += " No other launch with its output is clearly faster.";
  } else {
    text += first_step(run, first);
  }
  if (others == 0) return text;
  return fmt::format("{} {} a different output.", text,
                     counted(others, "launch line") + (others == 1 ? " gives" : " give"));
}

std::string sweep_verdict(const Run& run) {
  const auto at_limit = std::ranges::count_if(
      run.results, [](const Result& row) { return has_finding(row, FindingId::at_limit); });
  const auto cliffs = std::ranges::count(run.findings, FindingId::cliff, &Finding::id);
  std::string text = cliffs > 0 ? counted(cliffs, "cliff") + ". " : "";
  text += fmt::format("{} of {} launches {} at the limit", at_limit, run.results.size(),
                      at_limit == 1 ? "is" : "are");
  const auto share = [](const Result& row) { return row.fraction_of_limit.value_or(HUGE_VAL); };
  const Result& furthest = *std::ranges::min_element(run.results, {}, share);
  if (!furthest.fraction_of_limit || has_finding(furthest, FindingId::at_limit)) return text + ".";
  return fmt::format("{}. The furthest, at {}, is {}.{}", text, percent(share(furthest)),
                     subject_of(furthest), first_step(run, furthest));
}

std::string static_verdict(const Run& run) {
  std::set<std::string> faults;
  for (const Result& row : run.results) {
    for (const Finding& finding : row.findings) faults.emplace(name_of(finding.id));
  }
  return fmt::format(
      "Compiled for {}, and not run. That alone shows {}; time, memory access and "
      "divergence need a run on a GPU.",
      run.results.front().inspection->compiled.architecture,
      faults.empty() ? "no fault" : joined({faults.begin(), faults.end()}, ", "));
}

std::string time_fact(const Result& row) {
  std::string text = to_text(row.seconds);
  if (row.timing) text += fmt::format(", {}", name_of(*row.timing));
  if (!row.samples.empty()) {
    text += fmt::format("; the median of {}, spread {}", row.samples.size(),
                        percent(statistics_of(values_of(row.samples)).spread));
  }
  return row.clock ? text + ", at " + to_text(*row.clock) : text;
}

std::string arithmetic_fact(const Result& row) {
  if (!(row.flops > Flops{0})) return "";
  const auto kinds = arithmetic_of(row.inspection->counts);
  const std::string total = to_text(*row.flops);
  const bool is_plain = kinds.size() == 1 && kinds.front().starts_with(total);
  const std::string parts = kinds.empty() || is_plain ? "" : "; counted: " + joined(kinds, ", ");
  return fmt::format("{}, at {}{}", is_plain ? kinds.front() : total,
                     to_text(*row.flops / row.seconds), parts);
}

std::string memory_fact(const Result& row) {
  if (!(row.bytes > Bytes{0})) return "";
  const Counts& counts = row.inspection->counts;
  const Bytes asked{count_of(counts, Count::load_bytes) + count_of(counts, Count::store_bytes)};
  const std::string text = to_text(*row.bytes) + ", at " + to_text(*row.bytes / row.seconds);
  return asked > *row.bytes * 1.05 ? text + "; its threads ask for " + to_text(asked) : text;
}

std::string roofline_fact(const Result& row, const DeviceRecord& device) {
  if (!(row.flops > Flops{0} && row.bytes > Bytes{0})) return "";
  std::string text = rounded(row.flops->value / row.bytes->value) + " FLOP/B";
  const MathUnit unit = busiest_unit(row, device.peaks);
  const auto math = math_roof(device, unit, row.clock);
  const auto dram = dram_roof(device, {});
  if (!math || !dram) return text;
  return fmt::format("{}; the {} roof meets DRAM's at {} FLOP/B", text, title_of(unit),
                     rounded(math->rate.value / dram->rate.value));
}

std::string limit_fact(const Result& row) {
  if (!row.fraction_of_limit || !row.bound) return "";
  return fmt::format("{}, {}-bound; the kernel reaches {} of that speed",
                     to_text(row.seconds * *row.fraction_of_limit), name_of(*row.bound),
                     percent(*row.fraction_of_limit));
}

std::string gap_fact(const Result& row) {
  std::string text = row.gap.empty() ? "" : "peak";
  for (const auto& [factor, share] : row.gap) text += fmt::format(" x {:.3f} {}", share, factor);
  return text;
}

std::string launch_fact(const Result& row, const Spec& spec) {
  if (!row.launch) return "";
  const ResourceCells cells = resources_of(row);
  const auto things = [](double count, const char* noun) {
    return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
  };
  std::string text = things(blocks_of(*row.launch), "block") + " of " +
                     things(threads_per_block(*row.launch), "thread");
  if (!cells.waves.empty()) text += ", in " + cells.waves + " waves";
  if (cells.occupancy.empty()) return text;
  text += "; occupancy up to " + cells.occupancy;
  const auto occupancy = occupancy_of(spec, *row.launch);
  if (!occupancy || occupancy->share >= 1) return text;
  return fmt::format("{}, limited by {}", text, name_of(occupancy->scarce));
}

std::string resources_fact(const Result& row) {
  const ResourceCells cells = resources_of(row);
  std::vector<std::string> parts;
  const auto add = [&](const std::string& cell, const char* what) {
    if (!cell.empty()) parts.push_back(cell + what);
  };
  add(cells.registers, " registers");
  add(cells.shared, " of shared memory a block");
  add(cells.local, " of local memory a thread");
  add(cells.spills, " of spill stores");
  if (is_static(row)) add(cells.fp64, " FP64 instructions");
  return joined(parts, ", ");
}

}  // namespace

bool has_kernels(const Run& run) {
  const auto is_kernel = [](const Result& row) { return row.inspection && !row.comparison; };
  return !run.results.empty() && std::ranges::all_of(run.results, is_kernel);
}

std::vector<RaceRows> heats_of(const Run& run) {
  std::vector<RaceRows> heats;
  for (RaceRows rest = run.results; !rest.empty(); rest = rest.subspan(heats.back().size())) {
    heats.emplace_back(rest.begin(), std::ranges::find_if(rest, [&](const Result& row) {
                         return row.set != rest.front().set;
                       }));
  }
  return heats;
}

std::vector<const Result*> ranked(RaceRows heat) {
  std::vector<const Result*> rows;
  for (const Result& row : heat) rows.push_back(&row);
  std::ranges::sort(rows, {}, [](const Result* row) {
    return std::tuple(differs(*row), row->seconds.value, row);
  });
  return rows;
}

std::string speed_in(RaceRows heat, const Result& row) {
  if (heat.size() < 2 || is_static(row) || differs(row)) return "";
  return ratio_text(heat.front().seconds / row.seconds);
}

std::string caption_of(const Run& run, const Finding& finding, const std::string& whose) {
  std::vector<std::string> parts{run.results.size() > 1 ? whose : "", place_of(run, finding),
                                 promise_of(finding)};
  std::erase(parts, "");
  return joined(parts, "; ");
}

std::string kernel_verdict(const Run& run) {
  if (is_static(run.results.front())) return static_verdict(run);
  return heats_of(run).size() == 1 ? heat_verdict(run, run.results) : sweep_verdict(run);
}

std::vector<Fact> facts_of(const Run& run, const Result& row) {
  const DeviceRecord& device = run.devices.at(row.device);
  std::vector<Fact> facts;
  if (!is_static(row)) {
    facts = {{"Time", time_fact(row)},     {"Arithmetic", arithmetic_fact(row)},
             {"Memory", memory_fact(row)}, {"Roofline", roofline_fact(row, device)},
             {"Limit", limit_fact(row)},   {"Gap", gap_fact(row)}};
  }
  facts.push_back({"Launch", launch_fact(row, device.spec)});
  facts.push_back({"Resources", resources_fact(row)});
  std::erase_if(facts, [](const Fact& fact) { return fact.text.empty(); });
  return facts;
}

ResourceCells resources_of(const Result& row) {
  const Compiled& compiled = row.inspection->compiled;
  const LaunchShape launch = row.launch.value_or(LaunchShape{});
  // In bytes, as the compiler gives them: a tile and its padded twin differ by a few percent.
  const auto if_any = [](Bytes size) {
    return size > Bytes{0} ? with_commas(size.value) + " B" : "";
  };
  const double fp64 = count_of(row.inspection->counts, Count::fp64_instructions);
  return {.registers = compiled.registers > 0 ? std::to_string(compiled.registers) : "",
          .shared = if_any(launch.shared_memory.value_or(compiled.shared_memory)),
          .local = if_any(compiled.local_memory),
          .spills = if_any(compiled.spill_stores),
          .fp64 = fp64 > 0 ? with_commas(fp64) : "",
          .occupancy = compiled.occupancy ? fmt::format("{:.0f}%", 100 * *compiled.occupancy) : "",
          .waves = compiled.waves ? rounded(*compiled.waves) : ""};
}

}  // namespace headroom
