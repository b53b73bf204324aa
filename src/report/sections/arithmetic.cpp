#include <fmt/core.h>

#include <cmath>

#include "model/format.hpp"
#include "model/work.hpp"
#include "report/labels.hpp"
#include "report/sections/sections.hpp"

namespace headroom::report {
namespace {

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

void add_limit(const Result& row, Facts& facts) {
  if (!row.fraction_of_limit) return;
  const auto at_limit = [&](auto rate) { return to_text(rate / *row.fraction_of_limit); };
  std::string amount;
  std::string roof;
  if (row.bound.value_or(Bound::compute) == Bound::compute && row.flop_rate()) {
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
    facts.push_back({"Limit", division + to_text(limit)});
    share = fmt::format("{} / {} = ", to_text(limit), to_text(row.seconds));
  }
  const std::string bound = row.bound ? fmt::format(", {}-bound", name_of(*row.bound)) : "";
  facts.push_back({"Of limit", share + percent(*row.fraction_of_limit) + bound});
}

void add_bare_rates(const Result& row, Facts& facts) {
  if (row.flop_rate()) facts.push_back({"Arithmetic", to_text(*row.flop_rate())});
  if (row.bandwidth()) facts.push_back({"Bandwidth", both_gigabytes(*row.bandwidth())});
}

void add_work_and_rates(const Result& row, Facts& facts) {
  const Formulas formulas = formulas_of(row);
  const bool has_flops = row.flops > Flops{0};
  const bool has_bytes = row.bytes > Bytes{0};
  const std::string time = to_text(row.seconds);

  if (has_flops) facts.push_back({"Operations", formulas.flops + with_commas(row.flops->value)});
  if (has_bytes) facts.push_back({"Bytes", formulas.bytes + with_commas(row.bytes->value)});
  if (has_flops && has_bytes) {
    facts.push_back({"Intensity", rounded(row.flops->value / row.bytes->value) + " FLOP/B"});
  }
  facts.push_back({"Time", time});
  if (row.clock) facts.push_back({"Clock", to_text(*row.clock)});
  if (has_flops) {
    facts.push_back({"Arithmetic", fmt::format("{} / {} = {}", to_text(*row.flops), time,
                                               to_text(*row.flops / row.seconds))});
  }
  if (has_bytes) {
    facts.push_back({"Bandwidth", fmt::format("{} / {} = {}", to_text(*row.bytes), time,
                                              both_gigabytes(*row.bytes / row.seconds))});
  }
}

}  // namespace

Section arithmetic_section(const Result& row) {
  Facts facts;
  (row.has_time() ? add_work_and_rates : add_bare_rates)(row, facts);
  add_limit(row, facts);
  const std::string subject = subject_of(row);
  return {subject.empty() ? "The arithmetic" : "The arithmetic: " + subject, {std::move(facts)}};
}

}  // namespace headroom::report
