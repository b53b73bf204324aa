#include "diagnose/compare/row_keys.hpp"

#include <fmt/core.h>

#include <cmath>
#include <iterator>

#include "diagnose/compare/rows.hpp"
#include "headroom/trace.hpp"
#include "model/format.hpp"

namespace headroom::diagnosis {
namespace {

/// What else tells the rows of a traced program apart.
std::string traced_key(const Result& row) {
  if (!row.traced) return "";
  if (row.traced->gemm) return types_text(row.problem) + batch_and_order_text(row.problem);
  if (!row.launch) return "\n" + to_text(row.bytes.value_or(Bytes{}));
  const auto& [grid, block, registers, shared_memory] = *row.launch;
  return "\n" + to_text(Shape{grid[0], grid[1], grid[2], block[0], block[1], block[2]});
}

std::string name_key(const Result& row) {
  const auto code = [](const auto& value) { return value ? static_cast<int>(*value) : -1; };
  const Problem& problem = row.problem;
  // A known op's kernel is the implementation's choice; a custom row has no other name.
  return fmt::format("{} {} {} {} {} {} {} {}\n{}{}", name_of(problem.op), code(problem.dtype),
                     code(problem.accumulate), code(problem.layout), to_text(problem.shape),
                     name_of(problem.fill), code(row.timing), row.impl,
                     problem.op == Op::custom ? row.kernel : "",
                     row.inspection ? "\n" + row.set : traced_key(row));
}

/// Narrowed, since repetitions whose work is a rate times a time differ in their last digits.
float amount_of(const Result& row) {
  return static_cast<float>(row.bytes ? row.bytes->value : row.flops->value);
}

/// An amount that came from a printed rate and time is off by their rounding.
double snapped(double amount, const std::set<double>& known) {
  constexpr double rounding = 0.02;
  auto nearest = known.lower_bound(amount);
  if (nearest == known.end() ||
      (nearest != known.begin() && amount - *std::prev(nearest) < *nearest - amount)) {
    --nearest;
  }
  return std::abs(*nearest - amount) <= rounding * amount ? *nearest : amount;
}

}  // namespace

void RowKeys::learn(const Result& row, std::size_t run) {
  if (!is_sized_by_its_work(row)) return;
  const double amount = amount_of(row);
  const auto [entry, is_new] = amounts_.try_emplace(name_key(row), Amounts{.first_run = run});
  Amounts& amounts = entry->second;
  if (run == amounts.first_run) amounts.of_first_run.insert(amount);
  if (!is_new && run == amounts.last_run && amount != amounts.last)
    amounts.vary_within_a_run = true;
  amounts.last_run = run;
  amounts.last = amount;
}

std::string RowKeys::key_of(const Result& row) const {
  std::string name = name_key(row);
  if (!is_sized_by_its_work(row)) return name;
  const Amounts& amounts = amounts_.at(name);
  if (!amounts.vary_within_a_run) return name;
  return fmt::format("{}\n{}", name, snapped(amount_of(row), amounts.of_first_run));
}

}  // namespace headroom::diagnosis
