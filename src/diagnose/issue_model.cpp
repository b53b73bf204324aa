#include "diagnose/issue_model.hpp"

#include <algorithm>

namespace headroom::diagnosis {
namespace {

/// Two FMA pipes, each four cycles deep, as on current x86 and Arm server cores.
constexpr int cpu_depth = 8;
constexpr double model_tolerance = 1.15;

std::optional<IssueModel> gpu_model(const Evidence& row, double threads, double chains) {
  const auto peak = row.device.peaks.math.find(*row.unit);
  if (peak == row.device.peaks.math.end() || !peak->second.clock) return std::nullopt;
  IssueModel model{.lanes = peak->second.rate.value / (2 * peak->second.clock->value),
                   .depth = gpu_depth};
  model.thread_share = std::min(1.0, threads / model.lanes);
  if (const auto& launch = row.result.launch; launch && row.device.spec.processors) {
    model.thread_share =
        std::min(model.thread_share, blocks_of(*launch) / *row.device.spec.processors);
  }
  const double busy_lanes = model.lanes * model.thread_share;
  model.chain_share = std::min(1.0, threads * chains / (busy_lanes * gpu_depth));
  return model;
}

}  // namespace

std::optional<IssueModel> issue_model(const Evidence& row) {
  const Problem& problem = row.result.problem;
  if (problem.op != Op::fma || problem.shape.size() != 3 || !row.bound_by(Bound::compute)) {
    return std::nullopt;
  }
  const auto chains = static_cast<double>(problem.shape[1]);
  const auto model =
      row.device.kind == DeviceKind::cuda
          ? gpu_model(row, static_cast<double>(problem.shape[0]), chains)
          : IssueModel{.depth = cpu_depth, .chain_share = std::min(1.0, chains / cpu_depth)};
  if (!model || !(row.fraction() <= model->share() * model_tolerance)) return std::nullopt;
  return model;
}

}  // namespace headroom::diagnosis
