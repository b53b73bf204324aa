#include "report/html/page.hpp"

#include <ostream>
#include <string_view>

#include "headroom/trace.hpp"
#include "model/text.hpp"
#include "report/html/sections.hpp"
#include "report/kernel_facts.hpp"

namespace headroom {

namespace embedded {
extern const std::string_view chart_js;
extern const std::string_view report_css;
extern const std::string_view report_js;
}  // namespace embedded

namespace html {
namespace {

constexpr std::size_t most_notes = 100;

// The policy keeps the page off the network, whatever it may come to hold.
constexpr const char* preamble = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
)";

Markup own(const char* tag, std::string_view code) {
  return element(tag, Markup::trusted(std::string(code))) + "\n";
}

Markup charts_of(const Run& run) {
  if (is_comparison(run)) return section("Changes", grid(change_figure(run)));
  if (run.trace) return program_sections(run);
  if (has_kernels(run)) {
    return section("Rates", grid(sweep_figures(run) + roofline_figures(run) + gap_figures(run)));
  }
  return section("Rates", grid(roofline_figures(run) + sweep_figures(run) +
                               working_set_figures(run) + clock_figures(run))) +
         section("Where the rest goes", grid(gap_figures(run)));
}

std::string page_title(const Run& run) {
  if (is_comparison(run)) return "Comparison";
  if (run.devices.size() != 1) return std::to_string(run.devices.size()) + " devices";
  return run.devices.front().name.empty() ? "Unnamed device" : run.devices.front().name;
}

Markup page_header(const Run& run) {
  std::vector<std::string> facts{"Headroom " + run.version, run.command, run.started};
  if (run.devices.size() == 1) facts.push_back(run.devices.front().host);
  std::erase(facts, "");
  return element("header", styled("p", "aside", joined(facts, " · ")) +
                               element("h1", page_title(run)) +
                               (run.trace ? program_verdict(run) : verdict(run)));
}

Markup sections_around(const Markup& charts, const Run& run) {
  const Markup findings = section("Findings", finding_cards(run));
  if (has_kernels(run)) {
    const Markup table = section("Launches", ranking_table(run));
    const Markup source = section("Source", annotated_sources(run));
    // A sweep shows best in its charts, and its table is long.
    return heats_of(run).size() > 1 ? findings + charts + table + source
                                    : table + findings + source + charts;
  }
  return findings + charts + section("Results", run.trace ? Markup() : results_table(run));
}

Markup notes_list(const Run& run) {
  Markup items;
  for (std::size_t i = 0; i < run.notes.size() && i < most_notes; ++i)
    items += element("li", run.notes[i]);
  if (run.notes.size() > most_notes) items += element("li", "--json has more.");
  return items.empty() ? items : element("ul", items);
}

}  // namespace
}  // namespace html

std::size_t count_measurements(const Run& run) {
  std::size_t count = 0;
  for (const Result& row : run.results) count += row.traced ? row.traced->calls : 1;
  return count;
}

void write_html(std::ostream& out, const Run& run) {
  using namespace html;
  const Markup charts = charts_of(run);
  Markup body = page_header(run) + sections_around(charts, run) +
                section("Peaks and ceilings", device_tables(run)) +
                section("Notes", notes_list(run));
  if (!charts.empty())
    body += own("script", embedded::chart_js) + own("script", embedded::report_js);

  const Markup head =
      element("title", page_title(run) + " - Headroom") + own("style", embedded::report_css);
  out << preamble << R"(<meta name="measurements" content=")" << count_measurements(run) << "\">\n"
      << head.html() << "</head>\n"
      << element("body", body).html() << "</html>\n";
}

}  // namespace headroom
