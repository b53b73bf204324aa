#include "workflows/api/workload.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "model/format.hpp"
#include "model/text.hpp"
#include "model/work.hpp"
#include "record/races.hpp"

namespace headroom::api {
namespace {

std::optional<Layout> layout_of(const Workload& workload) {
  const Op op = workload.op;
  if (!workload.layout) {
    if (op == Op::gemv) return Layout::n;
    return op == Op::gemm ? std::optional(Layout::nn) : std::nullopt;
  }
  const std::size_t matrices = op == Op::gemm ? 2 : op == Op::gemv ? 1 : 0;
  if (name_of(*workload.layout).size() == matrices) return workload.layout;
  throw InputError(fmt::format(
      "the layout {} does not apply to {}; gemv takes n or t, and gemm nn, nt, tn or tt",
      name_of(*workload.layout), name_of(op)));
}

std::optional<DType> accumulator_of(const Workload& workload) {
  if (workload.accumulate || (workload.op != Op::gemv && workload.op != Op::gemm)) {
    return workload.accumulate;
  }
  return workload.dtype == DType::f64 ? DType::f64 : DType::f32;
}

void require_amount(double amount, const char* field) {
  if (amount >= 0 && std::isfinite(amount)) return;
  throw InputError(fmt::format("the workload's {} is {}; give 0 or more", field, amount));
}

}  // namespace

Problem problem_of(const Workload& workload) {
  if (workload.op == Op::fma) {
    throw InputError("Op::fma is Headroom's own loop; describe yours by flops, read and written");
  }
  if (workload.op != Op::custom) require_rank(workload.op, workload.shape);
  if (!workload.shape.empty() && std::ranges::min(workload.shape) < 1) {
    throw InputError(fmt::format("the shape {} holds nothing to time; make every size 1 or more",
                                 to_text(workload.shape)));
  }
  return {.op = workload.op,
          .dtype = workload.dtype,
          .accumulate = accumulator_of(workload),
          .layout = layout_of(workload),
          .shape = workload.shape};
}

Work counts_of(const Workload& workload, const Problem& problem) {
  const Work of_op = work_of(problem).value_or(Work{});
  const Work work{workload.flops.value_or(of_op.flops), workload.read.value_or(of_op.read),
                  workload.written.value_or(of_op.written)};
  require_amount(work.flops.value, "flops");
  require_amount(work.read.value, "read");
  require_amount(work.written.value, "written");
  if (work.flops.value > 0 || work.bytes().value > 0) return work;
  throw InputError("the workload is empty; give it an op and a shape, or flops, read and written");
}

DeviceKind device_kind_of(std::span<const Candidate> candidates, const Problem& problem,
                          bool with_rivals) {
  if (candidates.empty()) throw InputError("there is no candidate to measure; give one or more");
  const Candidate& first = candidates.front();
  std::set<std::string_view> names;
  for (const Candidate& candidate : candidates) {
    const std::string name = in_quotes(candidate.name);
    if (candidate.name.empty()) throw InputError("a candidate has no name; give each its own");
    if (!names.insert(candidate.name).second) {
      throw InputError("two candidates are named " + name + "; give each its own name");
    }
    const Role role = role_of({.problem = problem, .impl = candidate.name});
    if (role == Role::yardstick || (with_rivals && role != Role::other)) {
      throw InputError(name + " is the name of a row that Headroom adds; choose another");
    }
    if (std::visit([](const auto& callable) { return !callable; }, candidate.callable)) {
      throw InputError(name + " has no callable; give it one");
    }
    if (candidate.callable.index() != first.callable.index()) {
      throw InputError(
          fmt::format("only one of {} and {} takes a stream; measure the GPU's "
                      "candidates and the CPU's in separate calls",
                      in_quotes(first.name), name));
    }
  }
  return std::holds_alternative<GpuCallable>(first.callable) ? DeviceKind::cuda : DeviceKind::cpu;
}

}  // namespace headroom::api
