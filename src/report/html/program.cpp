#include <fmt/core.h>

#include <algorithm>

#include "headroom/trace.hpp"
#include "model/format.hpp"
#include "report/html/figure.hpp"
#include "report/html/sections.hpp"
#include "report/program_tables.hpp"

namespace headroom::html {
namespace {

constexpr std::size_t most_program_rows = 200;

Markup timeline_figure(const Run& run, std::size_t device) {
  const Trace& trace = *run.trace;
  const Timeline& timeline = trace.timelines[device];
  std::vector<Step> steps;
  double level = 0;
  for (const TimePart& part : parts_of(timeline)) {
    const double end = level + 100 * (part.time / trace.wall);
    steps.push_back({part.name, level, end, fmt::format("{}: {}", to_text(part.time), part.meaning),
                     part.is_work});
    level = end;
  }
  return figure(
      fmt::format("GPU {}: {}", device, run.devices[device].name),
      fmt::format("The working time, {}, is {} busy and {} idle. The rest is not ranked.",
                  to_text(timeline.working()), to_text(timeline.busy), to_text(timeline.idle)),
      "% of the wall time", steps);
}

Markup program_table(const ProgramTable& table) {
  Markup head;
  std::vector<Markup> lines(table.rows.size());
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    const auto is_empty = [&](const auto& cells) { return cells[column].empty(); };
    if (std::ranges::all_of(table.cells, is_empty)) continue;
    const auto& [title, align, is_optional] = table.columns[column];
    const char* style = align == Align::right ? "number" : "text";
    head += styled("th", style, title);
    for (std::size_t i = 0; i < lines.size(); ++i) {
      const Markup text = table.cells[i][column];
      const bool is_name = column + 1 == table.columns.size();
      lines[i] += is_name ? element("td", text, {{"title", table.rows[i]->kernel}})
                          : styled("td", style, text);
    }
  }
  Markup body;
  for (const Markup& line : lines) body += element("tr", line) + "\n";
  return styled("div", "scroll",
                element("table", element("thead", element("tr", head)) + element("tbody", body))) +
         (table.rest.empty() ? Markup() : styled("p", "aside", table.rest));
}

}  // namespace

Markup program_verdict(const Run& run) {
  std::string text = ending_text(*run.trace);
  if (!run.findings.empty()) {
    const Finding& first = run.findings.front();
    text += fmt::format(" Mending its largest fault, {}, could make its GPU work {}x as fast.",
                        name_of(first.id), rounded(first.max_speedup.value_or(1)));
  }
  return styled("p", "verdict", text);
}

Markup program_sections(const Run& run) {
  Markup figures;
  for (std::size_t i = 0; i < std::min(run.devices.size(), run.trace->timelines.size()); ++i) {
    figures += timeline_figure(run, i);
  }
  Markup sections = section("Where the time went", grid(figures));
  for (const ProgramTable& table : program_tables(run, most_program_rows)) {
    sections += section(table.title, program_table(table));
  }
  return sections;
}

}  // namespace headroom::html
