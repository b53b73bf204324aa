#include "report/program_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "headroom/trace.hpp"
#include "model/format.hpp"
#include "model/kernel_names.hpp"
#include "model/text.hpp"
#include "report/labels.hpp"

namespace headroom {
namespace {

using TextCells = std::vector<std::string>;

std::string percent_if_known(std::optional<double> share) { return share ? percent(*share) : ""; }

std::string extent_text(const std::array<std::int64_t, 3>& extent) {
  Shape sizes(extent.begin(), extent.end());
  while (sizes.size() > 1 && sizes.back() == 1) sizes.pop_back();
  return to_text(sizes);
}

TextCells kernel_cells(const Result& row) {
  const Traced& traced = *row.traced;
  const bool is_gemm = traced.gemm.has_value();
  return {row.launch ? extent_text(row.launch->grid) : "",
          row.launch ? extent_text(row.launch->block) : "",
          traced.occupancy ? fmt::format("{:.0f}%", 100 * *traced.occupancy) : "",
          traced.waves ? fmt::format("{:.{}f}", *traced.waves, *traced.waves < 10 ? 2 : 0) : "",
          is_gemm ? fmt::format("GEMM {} ({})", to_text(row.problem.shape),
                                short_kernel_name(row.kernel))
                  : row.impl};
}

std::string gemm_label(const Result& row, const GemmDetail& gemm) {
  Problem problem = row.problem;
  if (!problem.dtype) problem.dtype = gemm.input;
  return fmt::format("{} {}{}", types_text(problem), shape_label(problem),
                     batch_and_order_text(problem));
}

TextCells gemm_cells(const Result& row) {
  return {row.flops ? to_text(*row.flops / row.seconds) : "",
          percent_if_known(row.fraction_of_limit),
          std::string(row.bound ? name_of(*row.bound) : ""), gemm_label(row, *row.traced->gemm)};
}

TextCells transfer_cells(const Result& row) {
  return {row.bytes ? to_text(*row.bytes) : "", row.bytes ? to_text(*row.bytes / row.seconds) : "",
          percent_if_known(row.fraction_of_limit), row.impl};
}

ProgramTable table_of_rows(const Run& run, std::size_t most, std::string title,
                           const std::vector<Column>& own_columns, bool (*belongs)(const Traced&),
                           TextCells (*own_cells)(const Result&)) {
  ProgramTable table{.title = std::move(title),
                     .columns = {{"GPU", Align::right},
                                 {"Share", Align::right},
                                 {"Time", Align::right},
                                 {"Calls", Align::right},
                                 {"Each", Align::right}}};
  table.columns.insert(table.columns.end(), own_columns.begin(), own_columns.end());
  std::int64_t left_out = 0;
  double share_left_out = 0;
  for (const Result& row : run.results) {
    if (!row.traced || !belongs(*row.traced)) continue;
    const Traced& traced = *row.traced;
    if (table.rows.size() == most) {
      ++left_out;
      share_left_out += traced.share.value_or(0);
      continue;
    }
    TextCells cells{run.devices.size() > 1 ? std::to_string(row.device) : "",
                    percent_if_known(traced.share), to_text(traced.total),
                    with_commas(static_cast<double>(traced.calls)), to_text(row.seconds)};
    std::ranges::move(own_cells(row), std::back_inserter(cells));
    table.cells.push_back(std::move(cells));
    table.rows.push_back(&row);
  }
  if (left_out > 0) {
    table.rest = fmt::format("--json and --csv have {}, with {} of the working time.",
                             counted(left_out, "more row"), percent(share_left_out));
  }
  return table;
}

}  // namespace

std::vector<ProgramTable> program_tables(const Run& run, std::size_t most) {
  constexpr Align right = Align::right;
  std::vector<ProgramTable> tables{
      table_of_rows(
          run, most, "Kernels",
          {{"Grid", right}, {"Block", right}, {"Occ.", right}, {"Waves", right}, {"Kernel"}},
          [](const Traced& traced) { return traced.activity == Activity::kernel; }, kernel_cells),
      table_of_rows(
          run, most, "GEMMs",
          {{"Rate", right}, {"Of limit", right}, {"Bound"}, {"Type, layout, m x n x k"}},
          [](const Traced& traced) { return traced.gemm.has_value(); }, gemm_cells),
      table_of_rows(
          run, most, "Transfers", {{"Size", right}, {"Rate", right}, {"Of link", right}, {"Kind"}},
          [](const Traced& traced) { return traced.activity != Activity::kernel; },
          transfer_cells)};
  std::erase_if(tables, [](const ProgramTable& table) { return table.rows.empty(); });
  return tables;
}

std::string traced_label(const Result& row) {
  if (const auto& gemm = row.traced->gemm) return "GEMM " + gemm_label(row, *gemm);
  if (!row.launch) return row.bytes ? row.impl + ", " + to_text(*row.bytes) : row.impl;
  return row.impl + ", grid " + extent_text(row.launch->grid);
}

std::vector<TimePart> parts_of(const Timeline& timeline) {
  return {{"Start-up", timeline.startup, "before the main kernels", false},
          {"Loading", timeline.loading, "libraries, compiling, first launches", false},
          {"Busy", timeline.busy, "kernels and transfers", true},
          {"Idle", timeline.idle, "waiting for the host", true},
          {"Exit", timeline.exit, "after the main kernels", false}};
}

std::string ending_text(const Trace& trace) {
  std::string text = fmt::format("'{}' ran for {}", command_text(trace), to_text(trace.wall));
  if (trace.signal) {
    const char* const name = sigabbrev_np(*trace.signal);
    text += name == nullptr ? fmt::format(" and was ended by signal {}", *trace.signal)
                            : fmt::format(" and was ended by SIG{}", name);
  } else if (trace.exit_status) {
    text += fmt::format(" and exited with status {}", *trace.exit_status);
  }
  if (trace.processes > 1) text += fmt::format(". {} of its processes used CUDA", trace.processes);
  return text + ".";
}

}  // namespace headroom
