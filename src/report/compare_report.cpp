#include "report/compare_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "headroom/trace.hpp"
#include "model/format.hpp"
#include "model/statistics.hpp"
#include "model/text.hpp"
#include "record/fleets.hpp"
#include "record/roofs.hpp"
#include "report/labels.hpp"
#include "report/program_tables.hpp"

namespace headroom {
namespace {

std::string signed_percent(double change) { return fmt::format("{:+.1f}%", 100 * change); }

std::string roof_text(const NamedRoof& roof, double value) {
  if (roof.unit == "s") return to_text(Seconds{value});
  return roof.unit == "B/s" ? to_text(Bandwidth{value}) : to_text(FlopRate{value});
}

std::string findings_text(const Run& run, const Terminal& terminal, std::size_t most) {
  if (run.findings.empty()) return "";
  std::string text = "\n" + heading("Findings", terminal);
  for (const Finding& finding :
       std::span(run.findings).first(std::min(most, run.findings.size()))) {
    text += render_finding(finding, terminal);
  }
  if (run.findings.size() <= most) return text;
  return text + wrap(fmt::format("--json has {} more.", run.findings.size() - most), terminal);
}

std::string change_label(const Result& row) {
  if (!row.traced) {
    const std::string subject = subject_of(row);
    const std::string name = row.impl.empty() && !row.kernel.empty()
                                 ? row.kernel + (subject.empty() ? "" : ", " + subject)
                                 : subject;
    return row.set.empty() || row.inspection ? name : fmt::format("{} ({})", name, row.set);
  }
  std::string label = traced_label(row);
  if (!row.comparison) return label;
  const Comparison& compared = *row.comparison;
  if (!compared.baseline_shape.empty()) label += ", was " + to_text(compared.baseline_shape);
  if (const auto& launch = compared.baseline_launch) {
    label +=
        fmt::format(", was {} blocks of {}", launch->grid[0] * launch->grid[1] * launch->grid[2],
                    launch->block[0] * launch->block[1] * launch->block[2]);
  }
  if (compared.baseline_calls && compared.baseline_calls != row.traced->calls) {
    label += fmt::format(", {} calls for {}", row.traced->calls, *compared.baseline_calls);
  }
  return label;
}

std::string program_table(const Run& run, const Terminal& terminal) {
  if (!run.comparison || !run.comparison->program || !run.comparison->baseline_program) return "";
  const ProgramTotals& was = *run.comparison->baseline_program;
  const ProgramTotals& is = *run.comparison->program;
  const auto change = [](double before, double after) {
    return before > 0 ? signed_percent(after / before - 1) : "";
  };
  const auto ending = [](const ProgramTotals& totals) {
    if (totals.signal) return fmt::format("signal {}", *totals.signal);
    return totals.exit_status ? std::to_string(*totals.exit_status) : "";
  };
  const auto before = static_cast<double>(was.launches);
  const auto after = static_cast<double>(is.launches);
  Table table({{""}, {"Before", Align::right}, {"After", Align::right}, {"Change", Align::right}});
  table.add_row({"Working time", to_text(was.working), to_text(is.working),
                 change(was.working.value, is.working.value)});
  table.add_row(
      {"GPU busy", to_text(was.busy), to_text(is.busy), change(was.busy.value, is.busy.value)});
  table.add_row({"Launches", with_commas(before), with_commas(after), change(before, after)});
  table.add_row({"Exit status", ending(was), ending(is), ""});
  return "\n" + heading("The program", terminal) + table.render(terminal);
}

std::string changes_table(const Run& run, const Terminal& terminal) {
  // A program's kernels can have very long names, so those come last.
  const bool is_traced = !run.results.empty() && run.results.front().traced;
  const auto arranged = [&]<class Cell>(std::vector<Cell> cells) {
    if (is_traced) std::ranges::rotate(cells, cells.begin() + 1);
    return cells;
  };
  Table table(arranged(std::vector<Column>{{""},
                                           {"Before", Align::right},
                                           {"After", Align::right},
                                           {"Change", Align::right},
                                           {"Noise", Align::right},
                                           {"Clock", Align::right},
                                           {"Verdict"}}));
  const auto add_row = [&](std::vector<std::string> cells) {
    table.add_row(arranged(std::move(cells)));
  };
  std::map<std::string, std::size_t> counts;
  for (const Result& row : run.results) {
    const auto& compared = row.comparison;
    const std::string verdict(row.verified == false ? "wrong"
                              : compared            ? name_of(compared->verdict)
                                                    : "new");
    ++counts[verdict];
    const std::string label = change_label(row);
    if (!compared) {
      add_row({label, "", figure_text(row), "", "", "", verdict});
      continue;
    }
    const bool has_clocks = row.clock && compared->baseline_clock;
    add_row({label, baseline_text(*compared), figure_text(row), signed_percent(compared->change),
             compared->noise ? percent(*compared->noise) : "",
             has_clocks ? signed_percent(*row.clock / *compared->baseline_clock - 1) : "",
             verdict});
  }
  if (table.empty()) return "";
  std::vector<std::string> totals;
  totals.reserve(counts.size());
  for (const auto& [verdict, count] : counts)
    totals.push_back(fmt::format("{} {}", count, verdict));
  return "\n" + heading(is_traced ? "Time of each call" : "Medians", terminal) +
         table.render(terminal) + wrap(joined(totals, ", ") + ".", terminal);
}

/// Empty where both runs took their ceilings from one cache, unless there is nothing else to show.
std::string ceilings_table(const Ceilings& before, const Ceilings& after, bool show_equal,
                           const Terminal& terminal) {
  Table table({{""}, {"Before", Align::right}, {"After", Align::right}, {"Change", Align::right}});
  const std::vector<NamedRoof> earlier = list_roofs(before);
  for (const NamedRoof& roof : list_roofs(after)) {
    const auto was = std::ranges::find(earlier, roof.name, &NamedRoof::name);
    if (was == earlier.end() || (was->value == roof.value && !show_equal)) continue;
    table.add_row({std::string(roof.name), roof_text(roof, was->value), roof_text(roof, roof.value),
                   signed_percent(roof.value / was->value - 1)});
  }
  return table.empty() ? "" : "\n" + heading("Ceilings", terminal) + table.render(terminal);
}

std::string model_table(const Run& run, const Model& model, const Terminal& terminal) {
  std::vector<std::pair<NamedRoof, std::vector<double>>> ceilings;
  for (const std::size_t device : model.devices) {
    for (const NamedRoof& roof : list_roofs(run.devices[device].ceilings)) {
      auto known = std::ranges::find(ceilings, roof.name, [](auto& c) { return c.first.name; });
      if (known == ceilings.end()) known = ceilings.insert(known, {roof, {}});
      known->second.push_back(roof.value);
    }
  }
  Table table(
      {{""}, {"Lowest", Align::right}, {"Median", Align::right}, {"Highest", Align::right}});
  for (const auto& [roof, values] : ceilings) {
    const Statistics all = statistics_of(values);
    table.add_row({std::string(roof.name), roof_text(roof, all.min), roof_text(roof, all.median),
                   roof_text(roof, all.max)});
  }
  const std::size_t count = model.devices.size();
  return "\n" +
         heading(fmt::format("{}: {} device{}", model.name, count, count == 1 ? "" : "s"),
                 terminal) +
         (table.empty() ? "" : table.render(terminal));
}

}  // namespace

std::string figure_text(const Result& row) {
  if (row.bare_flop_rate) return to_text(*row.bare_flop_rate);
  if (row.bare_bandwidth) return to_text(*row.bare_bandwidth);
  return row.has_time() ? to_text(row.seconds) : "";
}

std::string baseline_text(const Comparison& comparison) {
  if (comparison.baseline_flop_rate) return to_text(*comparison.baseline_flop_rate);
  if (comparison.baseline_bandwidth) return to_text(*comparison.baseline_bandwidth);
  return to_text(comparison.baseline);
}

std::string pair_report(const Run& run, const Terminal& terminal) {
  const auto line = [&](const char* lead, const DeviceRecord& device) {
    return wrap(fmt::format("{}: {}{}{}", device.source, device.name,
                            device.host.empty() ? "" : " on ", device.host),
                terminal, lead);
  };
  const DeviceRecord& after = run.devices.front();
  const auto other_file = std::ranges::find_if(
      run.devices, [&](const DeviceRecord& device) { return device.source != after.source; });
  const DeviceRecord& before = other_file == run.devices.end() ? after : *other_file;
  return line("Before  ", before) + line("After   ", after) + program_table(run, terminal) +
         changes_table(run, terminal) +
         ceilings_table(before.ceilings, after.ceilings, run.results.empty(), terminal) +
         findings_text(run, terminal, 5) + render_notes(run.notes, terminal);
}

std::string fleet_report(const Run& run, const Terminal& terminal) {
  std::string text = heading(
      fmt::format("Devices: {}. Outliers: {}.", run.devices.size(), run.findings.size()), terminal);
  for (const Model& model : models_of(run)) text += model_table(run, model, terminal);
  return text + findings_text(run, terminal, run.findings.size()) +
         render_notes(run.notes, terminal);
}

}  // namespace headroom
