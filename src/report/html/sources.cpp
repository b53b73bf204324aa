#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <map>

#include "model/text.hpp"
#include "report/html/sections.hpp"
#include "report/kernel_facts.hpp"
#include "report/kernel_lines.hpp"
#include "report/labels.hpp"
#include "report/table.hpp"

namespace headroom::html {
namespace {

constexpr std::size_t most_listings = 16;
constexpr std::size_t open_listings = 2;
constexpr std::size_t most_annotated_lines = 150;
constexpr std::size_t longest_source_line = 300;
constexpr int context_lines = 3;

/// For each launch line, its longest launch: there the kernel shows, and not the launch's cost.
std::vector<const Result*> rows_to_list(const Run& run) {
  std::vector<const Result*> rows;
  std::map<std::string_view, std::size_t> places;
  for (const Result& row : run.results) {
    const auto [place, is_new] = places.try_emplace(launch_line_of(row), rows.size());
    if (is_new) rows.push_back(&row);
    if (row.seconds > rows[place->second]->seconds) rows[place->second] = &row;
  }
  return rows;
}

Markup listed_line(const AnnotatedLine& line) {
  Markup notes;
  for (const Finding* finding : line.findings) {
    notes += element("code", name_of(finding->id), {{"title", finding->message}}) + " ";
  }
  for (const Remark& remark : line.remarks) {
    notes += element(remark.shows_waste ? "b" : "span", remark.text) + " ";
  }
  const std::string share = fmt::format("{:.0f}%", 100 * std::clamp(line.share, 0.0, 1.0));
  return styled("div", line.findings.empty() ? "line" : "line warn",
                styled("span", "number", std::to_string(line.number)) +
                    element("span", line.share >= 0.005 ? share : "",
                            {{"class", "number share"}, {"style", "--share:" + share}}) +
                    element("pre", cut_to(line.text, longest_source_line)) +
                    (notes.empty() ? notes : styled("span", "notes", notes))) +
         "\n";
}

/// The annotated lines, and a few on either side of each.
Markup listing_of(const Run& run, const std::vector<AnnotatedLine>& lines) {
  Markup listing;
  int last = 0;
  const auto add = [&](const AnnotatedLine& line) {
    if (last > 0 && line.number - 1 > last) listing += styled("div", "skip", "⋯");
    listing += listed_line(line);
    last = line.number;
  };
  const auto add_context = [&](std::string_view path, int after, int through) {
    for (int number = std::max(after, last); number < through;) {
      if (const auto text = source_line(run, path, ++number)) add({path, number, *text});
    }
  };
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    if (line == lines.begin() || line[-1].path != line->path) {
      listing += styled("div", "file", line->path);
      last = 0;
    }
    add_context(line->path, line->number - 1 - context_lines, line->number - 1);
    add(*line);
    const int end =
        line + 1 != lines.end() && line[1].path == line->path ? line[1].number : INT_MAX;
    add_context(line->path, last, last + std::min(context_lines, end - 1 - last));
  }
  return listing.empty() ? listing : styled("div", "listing", listing);
}

Markup kernel_details(const Run& run, const Result& row, bool is_open) {
  Markup facts;
  if (!row.inspection->launch_line.empty()) {
    facts +=
        element("dt", "As written") + element("dd", element("samp", row.inspection->launch_line));
  }
  for (const auto& [label, text] : facts_of(run, row)) {
    facts += element("dt", label) + element("dd", text);
  }
  if (const auto& uncounted = row.inspection->uncounted; !uncounted.empty()) {
    facts += element("dt", "Not counted") + element("dd", joined(uncounted, ", "));
  }
  const Markup content =
      element("summary", subject_of(row)) + element("dl", facts) +
      listing_of(run, weightiest(annotated_lines(run, row), most_annotated_lines));
  return is_open ? element("details", content, {{"class", "kernel"}, {"open", ""}})
                 : styled("details", "kernel", content);
}

}  // namespace

Markup annotated_sources(const Run& run) {
  if (!has_kernels(run)) return {};
  const std::vector<const Result*> rows = rows_to_list(run);
  Markup all;
  if (!is_static(*rows.front())) {
    all =
        styled("p", "aside",
               "Beside each line is its share of the instructions that ran. Sectors (of 32 bytes) "
               "and passes are for one request of one warp.");
  }
  for (std::size_t i = 0; i < rows.size() && i < most_listings; ++i) {
    all += kernel_details(run, *rows[i], i < open_listings);
  }
  return rows.size() <= most_listings ? all : all + styled("p", "aside", "--json has the others.");
}

}  // namespace headroom::html
