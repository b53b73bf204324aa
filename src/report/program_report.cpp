#include "report/program_report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "headroom/trace.hpp"
#include "model/format.hpp"
#include "report/labels.hpp"
#include "report/program_tables.hpp"

namespace headroom {
namespace {

constexpr std::size_t most_program_rows = 12;
constexpr std::size_t most_program_findings = 6;

std::string timeline_section(const Run& run, std::size_t device, const Terminal& terminal) {
  const Timeline& timeline = run.trace->timelines[device];
  Table table(
      {{""}, {"Time", Align::right}, {"Of working", Align::right}, {"", Align::left, true}});
  for (const TimePart& part : parts_of(timeline)) {
    table.add_row({part.name, to_text(part.time),
                   part.is_work ? percent(part.time / timeline.working()) : "", part.meaning});
  }
  const std::string title = fmt::format(
      "{}{}: {} of working time, on {}",
      run.devices.size() > 1 ? fmt::format("GPU {}, ", device) : "", run.devices[device].name,
      to_text(timeline.working()), counted(static_cast<std::int64_t>(timeline.streams), "stream"));
  return "\n" + heading(title, terminal) + table.render(terminal);
}

/// Cuts the last column, which holds the names, to what the others leave of the terminal.
void fit_names(ProgramTable& table, const Terminal& terminal) {
  constexpr std::size_t gutter = 2;
  constexpr std::size_t least_room = 32;
  std::size_t taken = gutter;
  for (std::size_t column = 0; column + 1 < table.columns.size(); ++column) {
    std::size_t width = 0;
    for (const auto& cells : table.cells) width = std::max(width, cells[column].size());
    if (width > 0) taken += std::max(width, table.columns[column].title.size()) + gutter;
  }
  const std::size_t room = std::max(terminal.width, taken + least_room) - taken;
  for (auto& cells : table.cells) {
    std::string& name = cells.back();
    if (name.size() <= room) continue;
    // A wrapper's name says less than its argument, and a GEMM's kernel less than its shape.
    const std::size_t open = name.find('<');
    if (name.starts_with("GEMM ")) {
      name.resize(name.find(" ("));
    } else if (open != std::string::npos && name.size() - open + 8 <= room) {
      name.replace(room - (name.size() - open) - 2, name.size() - room + 2, "..");
    }
    if (name.size() > room) name.replace(room - 2, std::string::npos, "..");
  }
}

std::string table_section(ProgramTable content, const Terminal& terminal) {
  fit_names(content, terminal);
  Table table(std::move(content.columns));
  for (auto& cells : content.cells) table.add_row(std::move(cells));
  return "\n" + heading(content.title, terminal) + table.render(terminal) +
         (content.rest.empty() ? "" : wrap(content.rest, terminal));
}

std::string ranked_section(const Run& run, const Terminal& terminal) {
  std::string text =
      "\n" + heading("Findings, by the working time that a fix could save", terminal);
  if (run.findings.empty()) {
    return text +
           wrap("None. A trace does not see inside kernels: `headroom kernel` does.", terminal);
  }
  const std::size_t shown = std::min(run.findings.size(), most_program_findings);
  for (std::size_t i = 0; i < shown; ++i) text += render_finding(run.findings[i], terminal);
  if (shown == run.findings.size()) return text;
  return text + wrap(fmt::format("--json has {} more.", run.findings.size() - shown), terminal);
}

}  // namespace

std::string program_report(const Run& run, const Terminal& terminal) {
  std::string text = wrap(ending_text(*run.trace), terminal, "headroom: ");
  for (std::size_t i = 0; i < std::min(run.devices.size(), run.trace->timelines.size()); ++i) {
    text += timeline_section(run, i, terminal);
  }
  for (ProgramTable& table : program_tables(run, most_program_rows)) {
    text += table_section(std::move(table), terminal);
  }
  if (!run.results.empty()) text += ranked_section(run, terminal);
  return text + render_notes(run.notes, terminal);
}

}  // namespace headroom
