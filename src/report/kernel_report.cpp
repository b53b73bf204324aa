#include "report/kernel_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "model/format.hpp"
#include "model/text.hpp"
#include "record/counts.hpp"
#include "record/sweeps.hpp"
#include "report/device_report.hpp"
#include "report/kernel_facts.hpp"
#include "report/kernel_lines.hpp"
#include "report/labels.hpp"
#include "report/shared_findings.hpp"
#include "report/sweep_chart.hpp"

namespace headroom {
namespace {

constexpr std::size_t most_kernel_rows = 200;
constexpr std::size_t most_kernel_findings = 8;
constexpr std::size_t most_listed_lines = 8;

/// What a row adds to its name, in a table of several.
std::vector<std::string> measured_cells(const Result& row, RaceRows heat) {
  const ResourceCells resources = resources_of(row);
  return {to_text(row.seconds),
          speed_in(heat, row),
          row.bytes > Bytes{0} ? to_text(*row.bytes / row.seconds) : "",
          row.flops > Flops{0} ? to_text(*row.flops / row.seconds) : "",
          row.fraction_of_limit ? percent(*row.fraction_of_limit) : "",
          std::string(row.bound ? name_of(*row.bound) : ""),
          resources.registers};
}

std::vector<std::string> compiled_cells(const Result& row) {
  const auto [registers, shared, local, spills, fp64, occupancy, waves] = resources_of(row);
  return {registers, shared, local, spills, fp64, occupancy, waves};
}

Table empty_kernels_table(const Run& run) {
  using enum Align;
  constexpr bool optional = true;
  if (is_static(run.results.front())) {
    return Table({{""},
                  {"Registers", right},
                  {"Shared", right},
                  {"Local", right},
                  {"Spills", right},
                  {"FP64", right},
                  {"Occupancy", right},
                  {"Waves", right},
                  {"Finding"}});
  }
  const bool by_flops = is_known_by_flops(run);
  return Table({{""},
                {"Time", right},
                {"Speed", right},
                {"Bandwidth", right, by_flops},
                {"Arithmetic", right, !by_flops},
                {"Of limit", right},
                {"Bound", left, optional},
                {"Registers", right, optional},
                {"Finding"}});
}

std::string row_verdict(const Result& row, bool is_in_cliff) {
  if (row.inspection->difference) return std::string(name_of(FindingId::different_output));
  const bool says_less = row.findings.empty() || row.findings.front().id == FindingId::below_limit;
  if (says_less && is_in_cliff) return std::string(name_of(FindingId::cliff));
  return std::string(row.findings.empty() ? "" : name_of(row.findings.front().id));
}

std::string kernels_table(const Run& run, const Terminal& terminal) {
  const std::vector<RaceRows> heats = heats_of(run);
  const bool is_one_line = heats.size() == run.results.size();
  const std::set<std::size_t> in_cliff = rows_in_cliffs(run);
  Table table = empty_kernels_table(run);
  std::size_t shown = 0;
  for (const RaceRows heat : heats) {
    if (shown >= most_kernel_rows) break;
    if (!is_one_line && !heat.front().set.empty()) table.add_title(heat.front().set);
    for (const Result* row : ranked(heat)) {
      auto cells = is_static(*row) ? compiled_cells(*row) : measured_cells(*row, heat);
      cells.insert(cells.begin(), is_one_line ? row->set : "  " + row->impl);
      cells.push_back(row_verdict(*row, in_cliff.contains(row - run.results.data())));
      table.add_row(std::move(cells));
      ++shown;
    }
  }
  std::string text = "\n";
  if (is_one_line) text += heading(run.results.front().inspection->launch_line, terminal);
  text += table.render(terminal);
  if (shown == run.results.size()) return text;
  return text + wrap(fmt::format("These are the first {} of {} rows; --csv and --json have all.",
                                 shown, with_commas(static_cast<double>(run.results.size()))),
                     terminal);
}

std::string quoted_code(std::string_view code, const Terminal& terminal, std::string_view lead) {
  constexpr std::size_t longest = 200;
  return wrap(cut_to(trimmed(code), longest), terminal, lead);
}

std::string finding_with_line(const Run& run, Finding finding, const std::string& whose,
                              const Terminal& terminal) {
  const std::string caption = caption_of(run, finding, whose);
  const auto code = source_line(run, path_of(run, finding), finding.line.value_or(0));
  finding.line.reset();
  constexpr std::size_t longest_id = 32;  // With its indent and "(inferred)".
  const bool fits = longest_id + caption.size() <= terminal.width;
  std::string text = render_finding(finding, terminal, fits ? caption : "");
  return text.insert(text.find('\n') + 1, (fits ? "" : wrap(caption, terminal, "    ")) +
                                              (code ? quoted_code(*code, terminal, "    | ") : ""));
}

std::string kernel_findings(const Run& run, const std::vector<SharedFinding>& of_rows,
                            const Terminal& terminal) {
  std::string text;
  std::size_t count = 0;
  std::string last_step;
  const auto tell = [&](Finding finding, const std::string& whose) {
    if (count++ >= most_kernel_findings) return;
    drop_repeated_step(finding, last_step);
    text += finding_with_line(run, std::move(finding), whose, terminal);
  };
  for (const Finding& finding : run.findings) tell(finding, "");
  for (const SharedFinding& shared : of_rows) tell(*shared.finding, shared.subject());
  if (count > most_kernel_findings) {
    text += wrap(fmt::format("--json and --html have {} more.", count - most_kernel_findings),
                 terminal);
  }
  return text.empty() ? "" : "\n" + heading("Findings", terminal) + text;
}

std::string facts_section(const Run& run, const Result& row, const Terminal& terminal) {
  std::string text = "\n" + heading(subject_of(row), terminal);
  for (const auto& [label, fact] : facts_of(run, row)) {
    text += wrap(fact, terminal, fmt::format("  {:13}", label));
  }
  return text;
}

std::string listing_section(const Run& run, const Result& row, const Terminal& terminal) {
  constexpr double notable_share = 0.1;
  std::vector<AnnotatedLine> lines = annotated_lines(run, row);
  std::erase_if(lines, [](const AnnotatedLine& line) {
    return line.findings.empty() && line.remarks.empty() && line.share < notable_share;
  });
  std::string text;
  std::string_view path;
  for (const AnnotatedLine& line : weightiest(std::move(lines), most_listed_lines)) {
    if (std::exchange(path, line.path) != line.path) {
      const char* legend = text.empty() && !is_static(row)
                               ? ": each line's share of the instructions, and a warp's requests"
                               : "";
      text += "\n" + heading(fmt::format("{}{}", file_name(path), legend), terminal);
    }
    const std::string share = is_static(row) ? "" : fmt::format("{:3.0f}%  ", 100 * line.share);
    const std::string lead =
        fmt::format("{}{:5}  {}", line.findings.empty() ? ' ' : '>', line.number, share);
    text += quoted_code(line.text, terminal, lead);
    std::vector<std::string> remarks;
    remarks.reserve(line.remarks.size());
    for (const Remark& remark : line.remarks) remarks.push_back(remark.text);
    if (remarks.empty()) continue;
    text += wrap(joined(remarks, "; "), terminal, std::string(lead.size(), ' ') + "  = ");
  }
  return text;
}

std::string uncounted_note(const Run& run, const Terminal& terminal) {
  std::set<std::string> names;
  for (const Result& row : run.results) {
    names.insert(row.inspection->uncounted.begin(), row.inspection->uncounted.end());
  }
  if (names.empty()) return "";
  return "\n" +
         wrap(joined({names.begin(), names.end()}, ", ") +
                  ". Their work is missing from the counts; --flops and --bytes can state it.",
              terminal, "Not counted: ");
}

std::string retries_note(const Run& run, const Terminal& terminal) {
  std::set<std::pair<std::string_view, int>> lines;
  for (const Result& row : run.results) {
    for (const auto& [source, number, counts] : row.inspection->lines) {
      if (count_of(counts, Count::looped_atomic_requests) > 0 && source < run.sources.size())
        lines.emplace(file_name(run.sources[source].path), number);
    }
  }
  if (lines.empty()) return "";
  std::vector<std::string> places;
  places.reserve(lines.size());
  for (const auto& [file, number] : lines) places.push_back(fmt::format("{}:{}", file, number));
  return "\n" + wrap("the arithmetic and the retries of the atomics at " + joined(places, ", ") +
                         ". Each is a compare-and-swap loop.",
                     terminal, "Not counted: ");
}

}  // namespace

std::string kernel_report(const Run& run, const Terminal& terminal) {
  if (!has_kernels(run)) return render_notes(run.notes, terminal);
  const Result& first = run.results.front();
  const bool is_alone = run.results.size() == 1;
  const std::vector<SharedFinding> findings = shared_findings(run, Detail::full);
  std::string text = device_heading(run.devices.at(first.device), terminal) + "\n" +
                     wrap(kernel_verdict(run), terminal, "");
  if (!is_alone) text += kernels_table(run, terminal) + sweep_charts(run, terminal);
  text += kernel_findings(run, findings, terminal);
  // A sweep has no one row to look into; rivals have the one with the most pressing finding.
  if (is_alone || (heats_of(run).size() == 1 && !is_static(first))) {
    const Result& row = findings.empty() ? first : *findings.front().row;
    text += facts_section(run, row, terminal) + listing_section(run, row, terminal);
  }
  return text + uncounted_note(run, terminal) + retries_note(run, terminal) +
         render_notes(run.notes, terminal);
}

}  // namespace headroom
