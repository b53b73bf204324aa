#include "report/labels.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "headroom/inspection.hpp"
#include "model/format.hpp"
#include "model/text.hpp"
#include "record/command_line.hpp"

namespace headroom {
namespace {

template <class Enum, std::size_t count>
std::string_view pick(Enum value, const std::array<const char*, count>& labels) {
  static_assert(count == spellings(Enum{}).size());
  return labels.at(static_cast<std::size_t>(value));
}

}  // namespace

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(static_cast<double>(count)), noun,
                     count == 1 ? "" : "s");
}

std::string_view label_of(DataPath path) {
  return pick(path, std::array{"DRAM read", "DRAM write", "DRAM copy", "L1 cache", "L2 cache",
                               "L3 cache", "Shared memory", "Upload, pinned", "Download, pinned",
                               "Upload, pageable", "Download, pageable"});
}

std::string_view label_of(Delay delay) {
  return pick(delay, std::array{"Shared memory", "L1 cache", "L2 cache", "DRAM", "Empty launch"});
}

std::string shape_label(const Problem& problem) {
  const Shape& shape = problem.shape;
  if (problem.op == Op::fma && shape.size() == 3) {
    return joined(
        {counted(shape[0], "thread"), counted(shape[1], "chain"), counted(shape[2], "step")}, ", ");
  }
  if (!problem.layout || shape.empty()) return to_text(shape);
  return fmt::format("{} {}", name_of(*problem.layout), to_text(shape));
}

std::string label_of(const Problem& problem) {
  std::vector<std::string> parts;
  if (problem.op != Op::custom) parts.emplace_back(name_of(problem.op));
  if (problem.dtype) parts.push_back(types_text(problem));
  if (problem.accumulate == DType::f16) parts.emplace_back("(f16 sums)");
  if (!problem.shape.empty()) parts.push_back(shape_label(problem));
  return parts.empty() ? "" : joined(parts, " ") + batch_and_order_text(problem);
}

std::string subject_of(const Result& row) {
  if (row.inspection) return row.set.empty() ? row.impl : row.impl + ", " + row.set;
  const std::string problem = label_of(row.problem);
  if (problem.empty() && row.impl.empty() && row.bytes) return to_text(*row.bytes);
  if (problem.empty() || row.impl.empty()) return problem + row.impl;
  return fmt::format("{}, {}", impl_label(row.impl), problem);
}

std::string_view launch_line_of(const Result& row) {
  return row.inspection->launch_line.empty() ? row.impl : row.inspection->launch_line;
}

bool is_known_by_flops(const Run& run) {
  return std::ranges::any_of(run.results, [](const Result& row) {
    return row.inspection && row.flops > Flops{0} && row.bound == Bound::compute;
  });
}

std::string headline_rate(const Result& row) {
  const bool by_operations = row.problem.op == Op::gemm || row.bound == Bound::compute ||
                             (row.problem.op == Op::fma && row.bound != Bound::memory);
  if (row.flop_rate() && (by_operations || !row.bandwidth())) return to_text(*row.flop_rate());
  if (row.bandwidth()) return to_text(*row.bandwidth());
  return row.has_time() ? to_text(row.seconds) : "";
}

std::string command_text(const Trace& trace) {
  return joined(trace.has_full_command ? trace.command : program_and_script(trace.command), " ");
}

}  // namespace headroom
