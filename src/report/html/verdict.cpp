#include <fmt/core.h>

#include <algorithm>

#include "model/format.hpp"
#include "model/peaks.hpp"
#include "model/roofline.hpp"
#include "model/text.hpp"
#include "record/races.hpp"
#include "report/html/sections.hpp"
#include "report/kernel_facts.hpp"
#include "report/kernel_lines.hpp"
#include "report/labels.hpp"
#include "report/shared_findings.hpp"

namespace headroom::html {
namespace {

constexpr std::size_t open_cards = 4;
constexpr std::size_t most_cards = 200;

bool says(const Result& row, FindingId id) {
  return std::ranges::count(row.findings, id, &Finding::id) > 0;
}

std::string roofs_verdict(const DeviceRecord& device) {
  std::vector<std::string> roofs;
  for (const MathUnit unit : {MathUnit::fp32, MathUnit::tensor_fp16}) {
    if (const auto roof = math_roof(device, unit, {})) {
      roofs.push_back(fmt::format("{} {}", to_text(roof->rate), title_of(unit)));
    }
  }
  if (const auto dram = dram_roof(device, {})) roofs.push_back(to_text(dram->rate) + " from DRAM");
  if (roofs.empty()) return "Nothing was measured.";
  return fmt::format("{}: {}.", device.probes.empty() ? "On paper" : "Measured",
                     joined(roofs, ", "));
}

std::string rows_verdict(const Run& run) {
  std::ptrdiff_t judged = 0;
  std::ptrdiff_t at_limit = 0;
  std::ptrdiff_t impossible = 0;
  std::ptrdiff_t wrong = 0;
  const Result* furthest = nullptr;
  for (const Result& row : run.results) {
    wrong += row.verified == false ? 1 : 0;
    if (says(row, FindingId::above_limit)) {
      ++impossible;
    } else if (row.fraction_of_limit && role_of(row) != Role::yardstick &&
               !says(row, FindingId::cold_start)) {
      ++judged;
      at_limit += says(row, FindingId::at_limit) ? 1 : 0;
      if (furthest == nullptr || row.fraction_of_limit < furthest->fraction_of_limit)
        furthest = &row;
    }
  }

  std::vector<std::string> parts;
  if (wrong > 0) parts.push_back(counted(wrong, "wrong result") + ".");
  if (impossible > 0)
    parts.push_back(counted(impossible, "figure") + " faster than the device allows.");
  if (judged == 1) {
    parts.push_back(fmt::format("{} is {} of the limit.", headline_rate(*furthest),
                                percent(*furthest->fraction_of_limit)));
  } else if (judged > 1) {
    parts.push_back(fmt::format("{} of {} {} at the limit; the furthest, at {}, is {}.",
                                with_commas(static_cast<double>(at_limit)),
                                counted(judged, "result"), at_limit == 1 ? "is" : "are",
                                percent(*furthest->fraction_of_limit), subject_of(*furthest)));
  } else if (parts.empty()) {
    parts.push_back(counted(std::ssize(run.results), "result") + ", with no known limit.");
  }
  return joined(parts, " ");
}

Markup labelled(const char* label, const std::string& text) {
  return text.empty() ? Markup() : styled("p", "aside", element("b", label) + " " + text);
}

Markup card(const Run& run, const Finding& finding, const std::string& whose) {
  constexpr std::size_t longest_quote = 200;
  const std::string subject = run.results.empty() || !run.results.front().inspection
                                  ? whose
                                  : caption_of(run, finding, whose);
  const auto code = source_line(run, path_of(run, finding), finding.line.value_or(0));
  const Markup quote = code ? element("pre", cut_to(trimmed(*code), longest_quote)) : Markup();
  const bool is_grave = finding.id == FindingId::above_limit || finding.id == FindingId::cliff ||
                        finding.id == FindingId::regression ||
                        finding.id == FindingId::different_output;
  const Markup title = element("code", name_of(finding.id)) + " " +
                       styled("span", "basis", name_of(finding.basis)) + " " + subject;
  return styled("article",
                finding.id == FindingId::at_limit ? "good"
                : is_grave                        ? "bad"
                                                  : "warn",
                element("h3", title) + quote + element("p", finding.message) +
                    labelled("Next:", finding.next_step) +
                    labelled("Ruled out:", joined(finding.ruled_out, "; "))) +
         "\n";
}

}  // namespace

Markup verdict(const Run& run) {
  if (has_kernels(run)) return styled("p", "verdict", kernel_verdict(run));
  std::string text;
  for (const FindingId id : {FindingId::regression, FindingId::outlier, FindingId::cliff}) {
    const auto count = std::ranges::count(run.findings, id, &Finding::id);
    if (count > 0) text += counted(count, name_of(id)) + ". ";
  }
  const auto compared = std::ranges::count_if(
      run.results, [](const Result& row) { return row.comparison.has_value(); });
  if (compared > 0) {
    text += fmt::format("{}{} compared.", text.empty() ? "No regression or outlier. " : "",
                        counted(compared, "result"));
  } else if (!run.results.empty()) {
    text += rows_verdict(run);
  } else if (run.devices.size() == 1) {
    text += roofs_verdict(run.devices.front());
  } else {
    text += counted(std::ssize(run.devices), "device") + ".";
  }
  return styled("p", "verdict", text);
}

Markup finding_cards(const Run& run) {
  Markup open;
  Markup folded;
  std::size_t count = 0;
  std::string last_step;
  const auto add = [&](Finding finding, const std::string& subject) {
    if (count++ >= most_cards) return;
    drop_repeated_step(finding, last_step);
    (count <= open_cards ? open : folded) += card(run, finding, subject);
  };
  for (const Finding& finding : run.findings) add(finding, "");
  if (!is_comparison(run)) {
    for (const SharedFinding& shared : shared_findings(run, Detail::full)) {
      add(*shared.finding, shared.subject());
    }
  }
  if (folded.empty()) return grid(open);
  const auto summary =
      counted(static_cast<std::ptrdiff_t>(std::min(count, most_cards) - open_cards),
              "more finding") +
      (count > most_cards ? "; --json has the rest" : "");
  return grid(open) + element("details", element("summary", summary) + grid(folded));
}

}  // namespace headroom::html
