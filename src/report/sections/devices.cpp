#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "model/peaks.hpp"
#include "model/text.hpp"
#include "report/labels.hpp"
#include "report/sections/columns.hpp"
#include "report/sections/sections.hpp"

namespace headroom::report {
namespace {

/// More kinds of card than one machine holds are a catalogue.
constexpr std::size_t most_cards_in_detail = 16;

enum class Ceiling { headline, measured, any };

/// Readings that put a ceiling in context: on zeros, sustained, and so on.
std::vector<ProbeReading> conditions_of(const DeviceRecord& device, std::string_view ceiling,
                                        Ceiling which) {
  std::vector<ProbeReading> readings;
  for (const ProbeReading& reading : device.probes) {
    const bool is_wanted = which != Ceiling::headline || reading.condition == "sustained" ||
                           reading.condition == "mma.sync";
    if (reading.ceiling == ceiling && !reading.condition.empty() && is_wanted) {
      readings.push_back(reading);
    }
  }
  return readings;
}

template <class Rate>
std::vector<Cell> roof_cells(std::string_view label, std::optional<Rate> peak,
                             std::optional<Rate> ceiling, std::optional<Hertz> peak_clock = {},
                             std::optional<Hertz> clock = {}) {
  const auto share = peak && ceiling ? std::optional(*ceiling / *peak) : std::nullopt;
  return {label,
          text_if_any(peak),
          text_if_any(ceiling),
          share_cell(share),
          text_if_any(clock),
          share && clock && peak_clock ? percent(*share * (*peak_clock / *clock)) : ""};
}

void add_math_rows(Table& table, const DeviceRecord& device, MathUnit unit, Ceiling which) {
  const auto find = [&](const auto& rates) {
    return rates.contains(unit) ? rates.at(unit) : ClockedRate{};
  };
  const auto known = [](FlopRate rate) {
    return rate.value > 0 ? std::optional(rate) : std::nullopt;
  };
  const ClockedRate peak = find(device.peaks.math);
  const ClockedRate ceiling = find(device.ceilings.math);
  auto readings = conditions_of(device, name_of(unit), which);
  if (known(ceiling.rate) && which == Ceiling::headline) {
    std::erase_if(readings, [](const ProbeReading& one) { return one.condition != "sustained"; });
  }
  if (!known(ceiling.rate) && readings.empty() && !(which == Ceiling::any && known(peak.rate)))
    return;
  table.add(
      roof_cells(title_of(unit), known(peak.rate), known(ceiling.rate), peak.clock, ceiling.clock));
  for (const ProbeReading& reading : readings) {
    table.add(roof_cells("  " + reading.condition, known(peak.rate), known(FlopRate{reading.value}),
                         peak.clock, reading.clock));
  }
}

Sections ceilings_section(const DeviceRecord& device, Ceiling which) {
  using enum Align;
  Table table{{{""},
               {"Peak", right},
               {"Ceiling", right},
               {"Of peak", right},
               {"Clock", right},
               {"At that clock", right}}};
  const bool is_headline = which == Ceiling::headline;
  for (std::size_t i = 0; i < spellings(MathUnit{}).size(); ++i) {
    const auto unit = static_cast<MathUnit>(i);
    if (!is_headline || unit == MathUnit::fp32 || unit == MathUnit::fp64 ||
        unit == MathUnit::tensor_fp16) {
      add_math_rows(table, device, unit, which);
    }
  }
  for (const auto& [path, ceiling] : device.ceilings.bandwidth) {
    if (is_headline && path != DataPath::dram_read && path != DataPath::dram_copy &&
        path != DataPath::l2 && path != DataPath::upload_pinned) {
      continue;
    }
    const auto peak = name_of(path).starts_with("dram") ? device.peaks.dram : std::nullopt;
    table.add(roof_cells<Bandwidth>(label_of(path), peak, ceiling));
    for (const ProbeReading& reading : conditions_of(device, name_of(path), which)) {
      table.add(roof_cells<Bandwidth>("  " + reading.condition, peak, Bandwidth{reading.value}));
    }
  }
  const bool has_peaks = !device.peaks.math.empty() || device.peaks.dram;
  return titled(has_peaks ? "How fast it can go: the peak is the spec, the ceiling is measured"
                          : "How fast it can go: measured ceilings (its spec peaks are unknown)",
                if_any_rows(std::move(table)));
}

Sections latency_section(const DeviceRecord& device) {
  Table table{{{""}, {"Time", Align::right}, {"Cycles", Align::right}}};
  for (const auto& [delay, time] : device.ceilings.delay) {
    const auto reading = std::ranges::find(device.probes, name_of(delay), &ProbeReading::ceiling);
    const bool has_cycles =
        delay != Delay::launch && reading != device.probes.end() && reading->clock;
    table.add({label_of(delay), to_text(time),
               has_cycles ? fmt::format("{:.0f}", (*reading->clock * time).value) : ""});
  }
  return titled("Latency", if_any_rows(std::move(table)));
}

Sections read_curve_section(const DeviceRecord& device) {
  constexpr double longest_bar = 40;
  const std::vector<Point> points = read_curve(device);
  if (points.empty()) return {};
  const double fastest = std::ranges::max(points, {}, &Point::y).y;
  Table table{{{"", Align::right}, {"", Align::right}, {""}}};
  for (const Point& point : points) {
    const auto bar = 1 + static_cast<std::size_t>((longest_bar - 1) * point.y / fastest);
    table.add({to_text(Bytes{point.x}), to_text(Bandwidth{point.y * 1e9}), std::string(bar, '#')});
  }
  return titled("Read bandwidth by working set", {std::move(table)});
}

bool have_same_peaks(const DeviceRecord& one, const DeviceRecord& other) {
  return std::ranges::equal(
      peaks_table(one).rows, peaks_table(other).rows,
      [](const TableRow& a, const TableRow& b) { return a.cells[1].text == b.cells[1].text; });
}

}  // namespace

Section device_heading(const DeviceRecord& device) {
  const Spec& spec = device.spec;
  const bool is_cpu = device.kind == DeviceKind::cpu;
  std::vector<std::string> parts;
  if (spec.capability) parts.push_back("capability " + to_text(*spec.capability));
  if (spec.processors) parts.push_back(counted(*spec.processors, is_cpu ? "thread" : "SM"));
  if (!spec.simd.empty()) parts.push_back(spec.simd);
  if (spec.clock) parts.push_back(to_text(*spec.clock));
  if (spec.l2) parts.push_back(to_text(*spec.l2) + " L2");
  if (spec.l3) parts.push_back(to_text(*spec.l3) + " L3");
  if (spec.memory) parts.push_back(to_text(*spec.memory));
  if (spec.power_limit) parts.push_back(to_text(*spec.power_limit));
  if (!device.driver.empty()) parts.push_back("driver " + device.driver);

  std::string title = device.name.empty() ? "Unnamed device" : device.name;
  if (is_cpu) title += " (cpu)";
  if (!is_cpu && device.ordinal) title += fmt::format(" (cuda:{})", *device.ordinal);
  if (!device.source.empty() && !device.host.empty()) title += " on " + device.host;
  return {title, {Paragraph{joined(parts, ", ")}}};
}

Sections device_sections(const Context& context) {
  const Run& run = context.run;
  std::set<std::string_view> cards;
  for (const DeviceRecord& device : run.devices) cards.insert(device.name);
  if (run.command == "peak" && cards.size() > most_cards_in_detail) return catalogue_section(run);

  const auto devices = context.is_full ? shown_devices(run) : std::span(run.devices);
  const bool is_in_title = context.is_full && run.devices.size() == 1;
  Sections sections;
  bool has_peaks = false;
  for (const DeviceRecord& device : devices) {
    if (!is_in_title) sections.push_back(device_heading(device));
    if (!device.ceilings.math.empty() || !device.ceilings.bandwidth.empty()) {
      sections += ceilings_section(device, context.is_full ? Ceiling::any : Ceiling::measured) +
                  latency_section(device);
      if (!context.is_full) sections += read_curve_section(device);
      continue;
    }
    Table peaks = peaks_table(device);
    if (peaks.rows.empty()) continue;
    if (std::exchange(has_peaks, true) && have_same_peaks(*(&device - 1), device)) {
      sections.back().blocks.emplace_back(Paragraph{"The same peaks."});
    } else {
      sections += titled(is_in_title ? "Peaks" : "", {std::move(peaks)});
    }
  }
  if (has_peaks) sections += peaks_legend(devices.front());
  return sections + titled("", rest_of(devices.size(), run.devices.size(), "devices"));
}

Sections headline_ceilings(const DeviceRecord& device) {
  return ceilings_section(device, Ceiling::headline);
}

}  // namespace headroom::report
