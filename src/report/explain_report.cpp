#include "report/explain_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "model/format.hpp"
#include "model/work.hpp"
#include "record/races.hpp"
#include "record/sweeps.hpp"
#include "report/device_report.hpp"
#include "report/kernel_facts.hpp"
#include "report/kernel_report.hpp"
#include "report/labels.hpp"
#include "report/program_report.hpp"
#include "report/results.hpp"
#include "report/sweep_chart.hpp"

namespace headroom {
namespace {

constexpr std::size_t most_rows_shown = 200;
constexpr std::size_t most_findings_shown = 16;

struct Formulas {
  std::string flops{};
  std::string bytes{};
};

/// The left sides of the equations that give the row's counts, where its sizes do give them.
Formulas formulas_of(const Result& row) {
  const auto work = work_of(row.problem);
  if (!work) return {};
  return {row.flops == work->flops ? flops_formula(row.problem) + " = " : "",
          row.bytes == work->bytes() ? bytes_formula(row.problem) + " = " : ""};
}

/// Enough digits to tell GB from GiB in someone's own figure.
std::string both_gigabytes(Bandwidth rate) {
  if (rate.value < 1e9 || rate.value > 1e14) return to_text(rate);
  const auto in_units_of = [&](double bytes) { return std::round(rate.value / bytes * 100) / 100; };
  return fmt::format("{} GB/s, which is {} GiB/s", in_units_of(1e9), in_units_of(gibibyte.value));
}

void add_limit(const Result& row, Table& table) {
  if (!row.fraction_of_limit || !row.bound) return;
  const auto at_limit = [&](auto rate) { return to_text(rate / *row.fraction_of_limit); };
  std::string amount;
  std::string roof;
  if (row.bound == Bound::compute && row.flop_rate()) {
    amount = row.flops ? to_text(*row.flops) : to_text(*row.flop_rate());
    roof = at_limit(*row.flop_rate());
  } else if (row.bound == Bound::memory && row.bandwidth()) {
    amount = row.bytes ? to_text(*row.bytes) : to_text(*row.bandwidth());
    roof = at_limit(*row.bandwidth());
  }
  const std::string division = roof.empty() ? "" : fmt::format("{} / {} = ", amount, roof);
  std::string share;
  if (row.is_rate_only()) {
    share = division;
  } else if (row.counters.empty()) {
    const Seconds limit = row.seconds * *row.fraction_of_limit;
    table.add_row({"Limit", division + to_text(limit)});
    share = fmt::format("{} / {} = ", to_text(limit), to_text(row.seconds));
  }
  table.add_row({"Of limit", fmt::format("{}{}, {}-bound", share, percent(*row.fraction_of_limit),
                                         name_of(*row.bound))});
}

void add_bare_rates(const Result& row, Table& table) {
  if (row.flop_rate()) table.add_row({"Arithmetic", to_text(*row.flop_rate())});
  if (row.bandwidth()) table.add_row({"Bandwidth", both_gigabytes(*row.bandwidth())});
}

void add_work_and_rates(const Result& row, Table& table) {
  const Formulas formulas = formulas_of(row);
  const bool has_flops = row.flops > Flops{0};
  const bool has_bytes = row.bytes > Bytes{0};
  const std::string time = to_text(row.seconds);

  if (has_flops) table.add_row({"Operations", formulas.flops + with_commas(row.flops->value)});
  if (has_bytes) table.add_row({"Bytes", formulas.bytes + with_commas(row.bytes->value)});
  if (has_flops && has_bytes) {
    table.add_row({"Intensity", rounded(row.flops->value / row.bytes->value) + " FLOP/B"});
  }
  table.add_row({"Time", time});
  if (row.clock) table.add_row({"Clock", to_text(*row.clock)});
  if (has_flops) {
    table.add_row({"Arithmetic", fmt::format("{} / {} = {}", to_text(*row.flops), time,
                                             to_text(*row.flops / row.seconds))});
  }
  if (has_bytes) {
    table.add_row({"Bandwidth", fmt::format("{} / {} = {}", to_text(*row.bytes), time,
                                            both_gigabytes(*row.bytes / row.seconds))});
  }
}

std::string arithmetic_section(const Result& row, const Terminal& terminal) {
  Table table({{""}, {""}});
  (row.has_time() ? add_work_and_rates : add_bare_rates)(row, table);
  add_limit(row, table);
  const std::string subject = subject_of(row);
  return "\n" +
         heading(subject.empty() ? "The arithmetic" : "The arithmetic: " + subject, terminal) +
         table.render(terminal);
}

/// Kernels of one library differ at the ends of their names.
std::string shortened(const std::string& name) {
  constexpr std::size_t head = 8;
  constexpr std::size_t tail = 28;
  const auto is_ascii = [](char c) { return (c & 0x80) == 0; };
  if (name.size() <= head + tail + 3 || !std::all_of(name.begin(), name.end(), is_ascii))
    return name;
  return name.substr(0, head) + "..." + name.substr(name.size() - tail);
}

/// The row under a name that tells it from its neighbours: "inner: shared memory copy".
Result as_listed(Result row) {
  if (role_of(row) == Role::yardstick && row.origin == Origin::imported && !row.kernel.empty()) {
    row.impl = row.kernel;
  }
  row.impl = shortened(row.impl);
  if (!row.set.empty()) row.impl = fmt::format("{}: {}", row.set, impl_label(row.impl));
  return row;
}

std::string device_tables(const Run& run, const Terminal& terminal) {
  const std::set<std::size_t> in_cliff = rows_in_cliffs(run);
  std::map<std::size_t, std::vector<Result>> by_device;
  for (std::size_t i = 0; i < std::min(run.results.size(), most_rows_shown); ++i) {
    Result& row = by_device[run.results[i].device].emplace_back(as_listed(run.results[i]));
    const bool says_less =
        row.findings.empty() || row.findings.front().id == FindingId::below_limit;
    if (says_less && in_cliff.contains(i)) row.findings = {{.id = FindingId::cliff}};
  }
  std::string text;
  for (auto& [device, rows] : by_device) {
    std::ranges::stable_sort(rows, {}, &Result::timing);
    text += (text.empty() ? "" : "\n") + device_heading(run.devices[device], terminal) + "\n" +
            rows_table(rows, terminal);
  }
  if (run.results.size() <= most_rows_shown) return text;
  return text +
         wrap(fmt::format("These are the first {} of {} rows; --csv and --json have all.",
                          most_rows_shown, with_commas(static_cast<double>(run.results.size()))),
              terminal);
}

}  // namespace

std::string explain_report(const Run& run, const Terminal& terminal) {
  if (run.trace) return program_report(run, terminal);
  if (run.results.empty()) return ceilings_report(run, terminal);
  const Result& first = run.results.front();
  if (has_kernels(run)) return kernel_report(run, terminal);
  const std::string rows = run.results.size() == 1
                               ? device_heading(run.devices[first.device], terminal) +
                                     arithmetic_section(first, terminal)
                               : device_tables(run, terminal);
  return rows + sweep_charts(run, terminal) +
         findings_section(run, terminal, Detail::full, most_findings_shown) +
         render_notes(run.notes, terminal);
}

}  // namespace headroom
