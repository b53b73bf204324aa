#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "model/format.hpp"
#include "model/peaks.hpp"
#include "model/text.hpp"
#include "record/sweeps.hpp"
#include "report/html/sections.hpp"
#include "report/kernel_facts.hpp"
#include "report/labels.hpp"

namespace headroom::html {
namespace {

constexpr std::size_t most_table_rows = 2000;

struct Heading {
  const char* title;
  bool is_number = true;
};

using Cells = std::vector<Markup>;

/// A column whose cells are all empty is left out. The table scrolls if the page is too narrow.
Markup table_of(std::span<const Heading> headings, const std::vector<Cells>& rows) {
  if (rows.empty()) return {};
  Markup head;
  std::vector<Markup> lines(rows.size());
  for (std::size_t column = 0; column < headings.size(); ++column) {
    if (std::ranges::all_of(rows, [&](const Cells& row) { return row[column].empty(); })) continue;
    const char* style = headings[column].is_number ? "number" : "text";
    head += styled("th", style, headings[column].title);
    for (std::size_t i = 0; i < rows.size(); ++i) lines[i] += styled("td", style, rows[i][column]);
  }
  Markup body;
  for (const Markup& line : lines) body += element("tr", line) + "\n";
  return styled("div", "scroll",
                element("table", element("thead", element("tr", head)) + element("tbody", body)));
}

template <class Value>
Markup text_of(const std::optional<Value>& value) {
  return value ? to_text(*value) : "";
}

Markup share_bar(std::optional<double> share) {
  if (!share) return {};
  return Markup(percent(*share) + " ") +
         element("meter", {}, {{"value", fmt::format("{:.3f}", *share)}, {"aria-hidden", "true"}});
}

std::string change_text(const std::optional<Comparison>& comparison) {
  if (!comparison) return {};
  return fmt::format("{:+.1f}% {}", 100 * comparison->change, name_of(comparison->verdict));
}

Markup finding_tags(const Result& row, bool in_cliff) {
  Markup findings = in_cliff ? element("code", name_of(FindingId::cliff)) + " " : Markup();
  for (const Finding& finding : row.findings) {
    findings += element("code", name_of(finding.id), {{"title", finding.message}}) + " ";
  }
  return findings;
}

Cells cells_of(const Result& row, bool in_cliff, bool names_device) {
  return {
      names_device ? std::to_string(row.device) : "",
      label_of(row.problem),
      impl_label(row.impl),
      row.set,
      row.timing ? name_of(*row.timing) : "",
      row.has_time() ? to_text(row.seconds) : "",
      row.comparison && row.comparison->baseline.value > 0 ? to_text(row.comparison->baseline) : "",
      change_text(row.comparison),
      row.flop_rate() > FlopRate{0} ? to_text(*row.flop_rate()) : "",
      row.bandwidth() > Bandwidth{0} ? to_text(*row.bandwidth()) : "",
      share_bar(row.fraction_of_limit),
      row.bound ? name_of(*row.bound) : "",
      text_of(row.clock),
      finding_tags(row, in_cliff),
      row.kernel};
}

template <class Rate>
Cells roof_cells(std::string_view name, std::optional<Rate> peak, std::optional<Rate> ceiling,
                 std::optional<Hertz> clock = {}) {
  return {name, text_of(peak), text_of(ceiling),
          peak && ceiling ? share_bar(*ceiling / *peak) : Markup(), text_of(clock)};
}

std::vector<Cells> roof_rows(const DeviceRecord& device) {
  std::vector<Cells> rows;
  for (std::size_t i = 0; i < spellings(MathUnit{}).size(); ++i) {
    const auto unit = static_cast<MathUnit>(i);
    std::optional<FlopRate> peak;
    if (device.peaks.math.contains(unit)) peak = device.peaks.math.at(unit).rate;
    if (const auto found = device.ceilings.math.find(unit); found != device.ceilings.math.end()) {
      rows.push_back(
          roof_cells<FlopRate>(title_of(unit), peak, found->second.rate, found->second.clock));
    } else if (peak) {
      rows.push_back(roof_cells<FlopRate>(title_of(unit), peak, {}));
    }
    for (const ProbeReading& probe : device.probes) {
      if (probe.ceiling != name_of(unit) || probe.condition.empty()) continue;
      rows.push_back(roof_cells<FlopRate>(fmt::format("{}, {}", title_of(unit), probe.condition),
                                          peak, FlopRate{probe.value}, probe.clock));
    }
  }
  const auto& dram = device.peaks.dram;
  if (dram && device.ceilings.bandwidth.empty())
    rows.push_back(roof_cells<Bandwidth>("DRAM", dram, {}));
  for (const auto& [path, rate] : device.ceilings.bandwidth) {
    const bool is_dram = name_of(path).starts_with("dram");
    rows.push_back(roof_cells<Bandwidth>(label_of(path), is_dram ? dram : std::nullopt, rate));
  }
  for (const auto& [delay, time] : device.ceilings.delay) {
    const char* what = delay == Delay::launch ? "" : " latency";
    rows.push_back(roof_cells<Seconds>(fmt::format("{}{}", label_of(delay), what), {}, time));
  }
  return rows;
}

Markup cut_short(std::size_t shown, std::size_t all, const char* what) {
  if (shown == all) return {};
  return styled("p", "aside",
                fmt::format("These are the first {} of {} {}; --json has them all.", shown,
                            with_commas(static_cast<double>(all)), what));
}

}  // namespace

Markup ranking_table(const Run& run) {
  static constexpr Heading headings[] = {
      {"Kernel", false}, {"Set", false},        {"Time"},       {"Speed"},
      {"Of limit"},      {"Findings", false},   {"Arithmetic"}, {"Bandwidth"},
      {"Bound", false},  {"Registers"},         {"Shared"},     {"Local"},
      {"Spills"},        {"FP64 instructions"}, {"Occupancy"},  {"Waves"}};
  if (run.results.size() == 1) return {};
  const std::set<std::size_t> in_cliff = rows_in_cliffs(run);
  std::vector<Cells> rows;
  for (const RaceRows heat : heats_of(run)) {
    if (rows.size() >= most_table_rows) break;
    for (const Result* ranked_row : ranked(heat)) {
      const Result& row = *ranked_row;
      const bool ran = !is_static(row);
      const auto [registers, shared, local, spills, fp64, occupancy, waves] = resources_of(row);
      rows.push_back({row.impl, row.set, ran ? to_text(row.seconds) : "", speed_in(heat, row),
                      share_bar(row.fraction_of_limit),
                      finding_tags(row, in_cliff.contains(&row - run.results.data())),
                      ran && row.flops > Flops{0} ? to_text(*row.flops / row.seconds) : "",
                      ran && row.bytes > Bytes{0} ? to_text(*row.bytes / row.seconds) : "",
                      row.bound ? name_of(*row.bound) : "", registers, shared, local, spills,
                      ran ? "" : fp64, occupancy, waves});
    }
  }
  return table_of(headings, rows) + cut_short(rows.size(), run.results.size(), "rows");
}

Markup results_table(const Run& run) {
  static constexpr Heading headings[] = {
      {"Device"},   {"Problem", false}, {"By", false}, {"Set", false},      {"Timing", false},
      {"Time"},     {"Baseline"},       {"Change"},    {"Arithmetic"},      {"Bandwidth"},
      {"Of limit"}, {"Bound", false},   {"Clock"},     {"Findings", false}, {"Kernel", false}};
  const std::set<std::size_t> in_cliff = rows_in_cliffs(run);
  std::vector<std::size_t> order(run.results.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, [&](std::size_t i) {
    const auto& comparison = run.results[i].comparison;
    return comparison && comparison->verdict != ChangeVerdict::same;
  });
  order.resize(std::min(order.size(), most_table_rows));
  std::vector<Cells> rows;
  rows.reserve(order.size());
  for (const std::size_t i : order) {
    rows.push_back(cells_of(run.results[i], in_cliff.contains(i), run.devices.size() > 1));
  }
  return table_of(headings, rows) + cut_short(rows.size(), run.results.size(), "rows");
}

Markup device_tables(const Run& run) {
  static constexpr Heading headings[] = {
      {"", false}, {"Peak (spec)"}, {"Ceiling (measured)"}, {"Of peak"}, {"Clock"}};
  Markup tables;
  const auto devices = shown_devices(run);
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const Markup table = table_of(headings, roof_rows(devices[i]));
    if (!table.empty() && run.devices.size() > 1) {
      tables += element("h3", fmt::format("Device {}: {} {}", i, devices[i].name, devices[i].host));
    }
    tables += table;
  }
  return tables.empty() ? tables
                        : tables + cut_short(devices.size(), run.devices.size(), "devices");
}

}  // namespace headroom::html
