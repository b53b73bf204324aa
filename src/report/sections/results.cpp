#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "model/statistics.hpp"
#include "model/text.hpp"
#include "report/labels.hpp"
#include "report/sections/columns.hpp"
#include "report/sections/sections.hpp"

namespace headroom::report {
namespace {

constexpr std::size_t most_races_in_detail = 6;

bool is_wrong(const Result& row) { return row.verified == false; }

Statistics times_of(const Result& row) {
  return statistics_of(row.samples.empty() ? std::vector{row.seconds.value}
                                           : values_of(row.samples));
}

/// "gemv f32"; in a suite, "standard: gemv f32".
std::string group_of(const Result& row) {
  return (row.set.empty() ? "" : row.set + ": ") + kind_label(row.problem);
}

/// `title`, unless it is the same as the `last`.
std::string if_new(const std::string& title, std::string& last) {
  return std::exchange(last, title) == title ? "" : title;
}

/// What tells a race from the others of its group, in few columns: "nn 4096^3".
std::string short_shape(const Problem& problem) {
  const Shape& shape = problem.shape;
  if (shape.size() != 3) return shape_label(problem);
  if (problem.op == Op::fma) return fmt::format("{} steps", shape.back());
  if (!problem.layout || std::ranges::count(shape, shape.front()) != 3) return shape_label(problem);
  return fmt::format("{} {}^3", name_of(*problem.layout), shape.front());
}

/// A name that tells the row from its neighbours: "inner: shared memory copy".
std::string listed_name(const Result& row) {
  constexpr std::size_t head = 8;
  constexpr std::size_t tail = 28;
  const bool has_better = role_of(row) == Role::yardstick && row.origin == Origin::imported;
  std::string name = has_better && !row.kernel.empty() ? row.kernel : row.impl;
  // Kernels of one library differ at the ends of their names.
  if (name.size() > head + tail + 3 && name.size() == length_of(name)) {
    name.replace(head, name.size() - head - tail, "...");
  }
  return row.set.empty() ? name : fmt::format("{}: {}", row.set, impl_label(name));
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

Blocks rows_table(const Context& context, std::vector<const Result*> rows) {
  std::ranges::stable_sort(rows, {}, &Result::timing);
  std::vector<Result> renamed;
  renamed.reserve(rows.size());
  for (const Result* row : rows) renamed.emplace_back(*row).impl = listed_name(*row);

  std::vector<ListedRow> listed;
  std::string last_title;
  for (const RaceRows race : races_of(renamed)) {
    const std::string title = title_over(race);
    if (race.size() > 1) last_title.clear();
    for (const Result& row : race) {
      const std::string name =
          race.size() > 1 ? std::string(impl_label(row.impl)) : short_shape(row.problem);
      listed.push_back({context, *rows[listed.size()],
                        title.empty() ? subject_of(row) : "  " + name, if_new(title, last_title)});
    }
  }
  using namespace column;
  constexpr RowColumn full_name{"Kernel", Align::left, [](const ListedRow& at) -> Cell {
                                  const bool was_cut = at.row.kernel.empty() &&
                                                       !contains(listed_name(at.row), at.row.impl);
                                  return was_cut ? at.row.impl : at.row.kernel;
                                }};
  return tabulate(
      {name, timing.extra(), column::time, spread.optional(), bandwidth, arithmetic,
       column::clock.optional(), of_limit, bound.optional(), finding, full_name.extra()},
      listed);
}

template <double Statistics::* which>
constexpr RowColumn sample_time(const char* title) {
  return {title, Align::right,
          [](const ListedRow& at) -> Cell { return to_text(Seconds{times_of(at.row).*which}); }};
}

/// A line for each row, with the statistics of its samples.
Blocks timings_table(const Context& context, const std::vector<RaceRows>& races) {
  std::vector<ListedRow> listed;
  for (const RaceRows race : races) {
    for (const Result& row : race) {
      listed.push_back({context, row, fmt::format("  {}", impl_label(row.impl)),
                        &row == race.data() ? label_of(row.problem) : ""});
    }
  }
  constexpr RowColumn rate{"Rate", Align::right, [](const ListedRow& at) -> Cell {
                             return is_wrong(at.row) ? "WRONG RESULT" : headline_rate(at.row);
                           }};
  return tabulate(
      {column::name, column::time.titled("Median"), sample_time<&Statistics::min>("Min"),
       sample_time<&Statistics::mean>("Mean").optional(),
       sample_time<&Statistics::max>("Max").optional(), column::spread, rate,
       column::clock.optional(), column::of_limit, column::bound},
      listed);
}

template <Role role>
Cell rate_of_rival(const ListedRow& at) {
  const Result* rival = find_role(at.rivals, role);
  if (rival == nullptr) return {};
  return is_wrong(*rival) ? "WRONG" : RateScale(headline_rate(at.row)).number(*rival);
}

Cell rate_at_limit(const ListedRow& at) {
  const auto& fraction = at.row.fraction_of_limit;
  return fraction ? RateScale(headline_rate(at.row)).number(at.row, *fraction) : "";
}

Cell speedup_over_vendor(const ListedRow& at) {
  const Result* ours = find_role(at.rivals, Role::ours);
  const Result* vendor = find_role(at.rivals, Role::vendor);
  if (!has_kernel_time(ours) || !has_kernel_time(vendor)) return {};
  return fmt::format("{:.2f}x", vendor->seconds / ours->seconds);
}

/// What holds each of two rivals back, unless it is the same or nothing does.
Cell findings_of_rivals(const ListedRow& at) {
  Cell own = finding_cell(at.context, at.row);
  const Result* vendor = find_role(at.rivals, Role::vendor);
  const std::string other = vendor == nullptr ? "" : finding_cell(at.context, *vendor).text;
  if (other == own.text || other == name_of(FindingId::at_limit) || other.empty()) return own;
  return fmt::format("{}; {}: {}", own.text, impl_label(vendor->impl), other);
}

/// A line for each race: our rate, the vendor's and the limit, in one unit.
Blocks races_table(const Context& context, std::span<const RaceRows> races, bool is_survey) {
  std::vector<ListedRow> listed;
  std::string group;
  for (const RaceRows race : races) {
    const Result* lead = find_role(race, Role::ours);
    if (lead == nullptr) lead = find_role(race, Role::vendor);
    const Result& row = lead == nullptr ? race.front() : *lead;
    listed.push_back({context, row,
                      (is_survey ? group_of(row) : " ") + " " + short_shape(row.problem),
                      is_survey ? "" : if_new(group_of(row), group), race});
  }
  using enum Align;
  const Result* const any_vendor = find_role(context.run.results, Role::vendor);
  const std::string vendor(any_vendor == nullptr ? "" : impl_label(any_vendor->impl));
  return tabulate(
      {column::name,
       {"Headroom", right, rate_of_rival<Role::ours>},
       {vendor.c_str(), right, rate_of_rival<Role::vendor>},
       {"Limit", right, rate_at_limit},
       {"", left,
        [](const ListedRow& at) -> Cell { return RateScale(headline_rate(at.row)).unit(); }},
       column::of_limit,
       RowColumn{"Speedup", right, speedup_over_vendor}.optional(is_survey),
       is_survey ? column::bound.optional() : RowColumn{"Finding", left, findings_of_rivals}},
      listed);
}

template <std::size_t axis>
constexpr RowColumn loop_size(const char* title) {
  return {title, Align::right,
          [](const ListedRow& at) -> Cell { return std::to_string(at.row.problem.shape[axis]); }};
}

template <double Statistics::* time>
constexpr RowColumn gigaflops_at(const char* title) {
  return {title, Align::right, [](const ListedRow& at) -> Cell {
            return rounded(at.row.flops->value / times_of(at.row).*time / 1e9);
          }};
}

/// A line for each FMA loop, with its slowest, mean and fastest rates and the roof that binds.
Blocks fma_table(const Context& context, std::span<const RaceRows> races) {
  std::vector<ListedRow> listed;
  std::string group;
  for (const RaceRows race : races) {
    for (const Result& row : race) {
      if (role_of(row) == Role::yardstick || row.problem.shape.size() != 3 || !row.flops ||
          !row.bandwidth()) {
        continue;
      }
      listed.push_back({context, row, "", if_new(group_of(row), group)});
    }
  }
  constexpr RowColumn gigabytes{"GB/s", Align::right, [](const ListedRow& at) -> Cell {
                                  return rounded(at.row.bandwidth()->value / 1e9);
                                }};
  return tabulate({loop_size<0>("Threads"), loop_size<1>("Chains"), loop_size<2>("Steps"),
                   gigaflops_at<&Statistics::max>("GFLOP/s min"),
                   gigaflops_at<&Statistics::mean>("mean"), gigaflops_at<&Statistics::min>("max"),
                   gigabytes, column::of_limit, column::bound, column::finding},
                  listed);
}

std::string races_heading(const Run& run) {
  std::vector<std::string> timings;
  for (const Result& row : run.results) {
    if (row.timing && std::ranges::count(timings, name_of(*row.timing)) == 0) {
      timings.emplace_back(name_of(*row.timing));
    }
  }
  return "How close kernels get to their limit (" + joined(timings, " and ") + " timing)";
}

}  // namespace

Sections rows_sections(const Context& context) {
  const Run& run = context.run;
  const std::size_t shown = std::min(run.results.size(), context.most(200, 2000));
  std::map<std::size_t, std::vector<const Result*>> by_device;
  for (const Result& row : std::span(run.results).first(shown))
    by_device[row.device].push_back(&row);
  Sections sections;
  for (const auto& [device, rows] : by_device) {
    const bool is_in_title = context.is_full && run.devices.size() == 1;
    if (!is_in_title) sections.push_back(device_heading(run.devices.at(device)));
    sections += titled(is_in_title ? "Results" : "", rows_table(context, rows));
  }
  if (shown > 0) sections.back().blocks += rest_of(shown, run.results.size(), "rows");
  return sections;
}

Sections bench_sections(const Context& context) {
  const Run& run = context.run;
  if (run.results.empty()) return {};
  const std::vector<RaceRows> races = races_of(run.results);
  const auto shown = std::span(races).first(std::min(races.size(), context.most(SIZE_MAX, 2000)));
  const bool is_fma =
      std::ranges::all_of(run.results, [](const Result& row) { return row.problem.op == Op::fma; });
  if (is_fma || races.size() > most_races_in_detail) {
    return titled(races_heading(run),
                  (is_fma ? fma_table(context, shown) : races_table(context, shown, false)) +
                      rest_of(shown.size(), races.size(), "problems"));
  }
  Blocks gaps;  // A full report draws the widest, among its charts.
  for (const Result& row : run.results) {
    if (context.is_full || row.gap.empty() || role_of(row) == Role::yardstick || is_wrong(row))
      continue;
    Waterfall gap = gap_of(row, run.devices.at(row.device).peaks);
    if (!row.kernel.empty()) gap.title += ": " + row.kernel;
    gaps.emplace_back(std::move(gap));
  }
  return titled(races_heading(run), timings_table(context, races)) +
         titled("From the peak to the measured rate", std::move(gaps));
}

Sections survey_sections(const Context& context) {
  if (context.run.results.empty()) return {};
  const Paragraph legend{
      "gemv is matrix times vector, gemm is matrix times matrix, and t means transposed. An fma "
      "loop does that many multiply-adds on each number that it loads. The limit is the speed of "
      "only moving the bytes, or of only doing the arithmetic, whichever is slower."};
  return titled(races_heading(context.run),
                races_table(context, races_of(context.run.results), true) + Blocks{legend});
}

}  // namespace headroom::report
