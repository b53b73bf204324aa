#include "report/results.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "model/format.hpp"
#include "model/quantity_text.hpp"
#include "model/statistics.hpp"
#include "model/text.hpp"
#include "record/races.hpp"
#include "record/sweeps.hpp"
#include "report/labels.hpp"
#include "report/shared_findings.hpp"

namespace headroom {
namespace {

bool is_wrong(const Result& row) { return !row.verified.value_or(true); }

std::string of_limit(const Result& row) {
  return row.fraction_of_limit ? percent(*row.fraction_of_limit) : "";
}

std::string bound_of(const Result& row) {
  return std::string(row.bound ? name_of(*row.bound) : "");
}

std::string clock_of(const Result& row) { return row.clock ? to_text(*row.clock) : ""; }

std::string verdict_of(const Result& row) {
  if (is_wrong(row)) return "WRONG RESULT";
  return std::string(row.findings.empty() ? "" : name_of(row.findings.front().id));
}

std::string bandwidth_of(const Result& row) {
  return row.bandwidth() ? to_text(*row.bandwidth()) : "";
}

Statistics times_of(const Result& row) {
  return statistics_of(row.samples.empty() ? std::vector{row.seconds.value}
                                           : values_of(row.samples));
}

/// Rates in the unit of one that leads, such as "3032 GB/s", to be compared at a glance.
class RateScale {
 public:
  explicit RateScale(const std::string& lead)
      : unit_(lead.substr(lead.rfind(' ') + 1)), written_(unit_named(unit_).value()) {}

  const std::string& unit() const { return unit_; }

  std::string number(const Result& row, double divisor = 1) const {
    const double amount = written_.dimension == Dimension::flop_rate
                              ? row.flops.value_or(Flops{}).value
                              : row.bytes.value_or(Bytes{}).value;
    return amount > 0 ? rounded(amount / row.seconds.value / divisor / written_.scale) : "";
  }

 private:
  std::string unit_;
  WrittenUnit written_;
};

/// "gemv f32"; in a suite, "standard: gemv f32".
std::string group_of(const Result& row) {
  Problem kind = row.problem;
  kind.shape.clear();
  return (row.set.empty() ? "" : row.set + ": ") + label_of(kind);
}

/// What tells a race from the others of its group, in few columns: "nn 4096^3".
std::string short_shape(const Problem& problem) {
  const Shape& shape = problem.shape;
  if (shape.size() != 3) return shape_label(problem);
  if (problem.op == Op::fma) return fmt::format("{} steps", shape.back());
  if (!problem.layout || std::ranges::count(shape, shape.front()) != 3) return shape_label(problem);
  return fmt::format("{} {}^3", name_of(*problem.layout), shape.front());
}

/// Rivals are listed under their problem, and a lone row under what it shares with its sweep.
std::string title_over(RaceRows race) {
  const Result& first = race.front();
  if (race.size() > 1) return label_of(first.problem);
  if (first.problem.shape.empty()) return "";
  Result sweep{.problem = first.problem, .impl = first.impl};
  sweep.problem.shape.clear();
  return subject_of(sweep);
}

/// What holds each of two rivals back, unless it is the same or nothing does.
std::string verdicts_of(const Result& lead, const Result* rival) {
  std::string own = verdict_of(lead);
  const std::string other = rival == nullptr ? own : verdict_of(*rival);
  if (other == own || other == name_of(FindingId::at_limit) || other.empty()) return own;
  return fmt::format("{}; {}: {}", own, impl_label(rival->impl), other);
}

}  // namespace

std::string rows_table(std::span<const Result> results, const Terminal& terminal) {
  constexpr bool optional = true;
  Table table({{""},
               {"Time", Align::right},
               {"Spread", Align::right, optional},
               {"Bandwidth", Align::right},
               {"Arithmetic", Align::right},
               {"Clock", Align::right, optional},
               {"Of limit", Align::right},
               {"Bound", Align::left, optional},
               {"Finding"}});
  std::string last_title;
  for (const RaceRows race : races_of(results)) {
    const std::string title = title_over(race);
    if (!title.empty() && (race.size() > 1 || title != last_title)) table.add_title(title);
    last_title = title;
    for (const Result& row : race) {
      const std::string name =
          race.size() > 1 ? std::string(impl_label(row.impl)) : short_shape(row.problem);
      table.add_row({title.empty() ? subject_of(row) : "  " + name,
                     row.has_time() ? to_text(row.seconds) : "",
                     row.samples.empty() ? "" : percent(times_of(row).spread), bandwidth_of(row),
                     row.flop_rate() > FlopRate{0} ? to_text(*row.flop_rate()) : "", clock_of(row),
                     of_limit(row), bound_of(row), verdict_of(row)});
    }
  }
  return table.empty() ? "" : table.render(terminal);
}

std::string timings_table(std::span<const Result> results, const Terminal& terminal) {
  constexpr bool optional = true;
  Table table({{""},
               {"Median", Align::right},
               {"Min", Align::right},
               {"Mean", Align::right, optional},
               {"Max", Align::right, optional},
               {"Spread", Align::right},
               {"Rate", Align::right},
               {"Clock", Align::right, optional},
               {"Of limit", Align::right},
               {"Bound"}});
  for (const RaceRows race : races_of(results)) {
    table.add_title(label_of(race.front().problem));
    for (const Result& row : race) {
      const Statistics times = times_of(row);
      table.add_row({fmt::format("  {}", impl_label(row.impl)), to_text(row.seconds),
                     to_text(Seconds{times.min}), to_text(Seconds{times.mean}),
                     to_text(Seconds{times.max}), percent(times.spread),
                     is_wrong(row) ? verdict_of(row) : headline_rate(row), clock_of(row),
                     of_limit(row), bound_of(row)});
    }
  }
  return table.empty() ? "" : table.render(terminal);
}

std::string races_table(std::span<const Result> results, const Terminal& terminal, Detail detail) {
  constexpr bool optional = true;
  const bool full = detail == Detail::full;
  const Result* const any_vendor = find_role(results, Role::vendor);
  Table table({{""},
               {"Headroom", Align::right},
               {std::string(any_vendor ? impl_label(any_vendor->impl) : ""), Align::right},
               {"Limit", Align::right},
               {""},
               {"Of limit", Align::right},
               {"Speedup", Align::right, !full},
               {"Bound", Align::left, optional},
               {"Finding"}});
  std::string group;
  for (const RaceRows race : races_of(results)) {
    const Result* ours = find_role(race, Role::ours);
    const Result* vendor = find_role(race, Role::vendor);
    const Result& lead = ours != nullptr ? *ours : vendor != nullptr ? *vendor : race.front();
    if (full && group != group_of(lead)) table.add_title(group = group_of(lead));
    const RateScale scale(headline_rate(lead));
    const auto rate_of = [&](const Result* row) -> std::string {
      if (row == nullptr) return "";
      return is_wrong(*row) ? "WRONG" : scale.number(*row);
    };
    const bool comparable = ours && vendor && !is_wrong(*ours) && !is_wrong(*vendor);
    table.add_row({(full ? "  " : group_of(lead) + " ") + short_shape(lead.problem), rate_of(ours),
                   rate_of(vendor),
                   lead.fraction_of_limit ? scale.number(lead, *lead.fraction_of_limit) : "",
                   scale.unit(), of_limit(lead),
                   comparable ? fmt::format("{:.2f}x", vendor->seconds / ours->seconds) : "",
                   full ? "" : bound_of(lead), full ? verdicts_of(lead, vendor) : ""});
  }
  return table.empty() ? "" : table.render(terminal);
}

std::string fma_table(std::span<const Result> results, const Terminal& terminal) {
  Table table({{"Threads", Align::right},
               {"Chains", Align::right},
               {"Steps", Align::right},
               {"GFLOP/s min", Align::right},
               {"mean", Align::right},
               {"max", Align::right},
               {"GB/s", Align::right},
               {"Of limit", Align::right},
               {"Bound"},
               {"Finding"}});
  std::string group;
  for (const Result& row : results) {
    const Shape& shape = row.problem.shape;
    if (role_of(row) == Role::yardstick || shape.size() != 3 || !row.flops || !row.bytes) {
      continue;
    }
    if (group != group_of(row)) table.add_title(group = group_of(row));
    const Statistics times = times_of(row);
    const auto giga = [](auto amount, double seconds) {
      return rounded(amount.value / seconds / 1e9);
    };
    table.add_row({std::to_string(shape[0]), std::to_string(shape[1]), std::to_string(shape[2]),
                   giga(*row.flops, times.max), giga(*row.flops, times.mean),
                   giga(*row.flops, times.min), giga(*row.bytes, row.seconds.value), of_limit(row),
                   bound_of(row), verdict_of(row)});
  }
  return table.empty() ? "" : table.render(terminal);
}

std::string gaps_section(std::span<const Result> results, const Terminal& terminal) {
  std::string text;
  for (const Result& row : results) {
    if (row.gap.empty() || role_of(row) == Role::yardstick || is_wrong(row)) continue;
    std::string factors;
    double product = 1;
    for (const GapFactor& gap : row.gap) {
      factors += fmt::format(" x {:.3f} {}", gap.share, gap.factor);
      product *= gap.share;
    }
    // A GEMM is known by its operations even where its gap starts from the bandwidth.
    const bool by_bytes = row.bound == Bound::memory || row.gap.front().factor == "ceiling";
    const std::string rate = by_bytes ? bandwidth_of(row) : headline_rate(row);
    const RateScale scale(rate);
    text +=
        wrap(subject_of(row) + (row.kernel.empty() ? "" : ": " + row.kernel), terminal) +
        wrap(fmt::format("{} {}{} = {}", scale.number(row, product), scale.unit(), factors, rate),
             terminal, "    ");
  }
  return text.empty() ? "" : "\n" + heading("From the peak to the measured rate", terminal) + text;
}

std::string findings_section(const Run& run, const Terminal& terminal, Detail detail,
                             std::size_t most) {
  std::string text;
  std::size_t count = 0;
  std::string last_step;
  const auto tell = [&](Finding finding, const std::string& subject) {
    if (count++ >= most) return;
    drop_repeated_step(finding, last_step);
    text += render_finding(finding, terminal, subject, detail);
  };
  if (detail == Detail::full) {
    for (const Finding& finding : run.findings) tell(finding, "");
  }
  for (const SharedFinding& shared : shared_findings(run, detail))
    tell(*shared.finding, shared.subject());
  if (count > most) {
    text += wrap(fmt::format("--json and --html have {} more.", count - most), terminal);
  }
  return text.empty() ? "" : "\n" + heading("Findings", terminal) + text;
}

}  // namespace headroom
