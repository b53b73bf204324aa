#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "diagnose/alignment.hpp"
#include "diagnose/program/remedies.hpp"
#include "diagnose/wording.hpp"
#include "model/format.hpp"
#include "model/peaks.hpp"
#include "record/sweeps.hpp"

namespace headroom::diagnosis {
namespace {

/// What cuBLAS reaches on a large aligned product, and what a small one takes besides.
constexpr double usual_share_of_limit = 0.75;
constexpr Seconds usual_ramp{10e-6};

constexpr double least_measured_gain = 1.15;
constexpr double least_inferred_gain = 1.5;

/// Sets the message's first sentence, and the next step.
void name_misalignment(const TracedRow& gemm, const Shape& padded, Finding& finding) {
  const Problem& problem = gemm.result().problem;
  const GemmDetail& detail = *gemm.traced.gemm;
  const unsigned sizes = unaligned_sizes(gemm.row);
  const int multiple = vector_bytes / size_of(*problem.dtype);
  finding.evidence["multiple"] = multiple;
  std::string fault;
  if (detail.stride_alignment >= vector_bytes) {
    fault = fmt::format("a matrix starts on a {}-byte boundary", detail.address_alignment);
    finding.next_step = "Give each matrix an allocation of its own, or slice it at a multiple of " +
                        std::to_string(multiple) + " elements.";
  } else if (sizes == 0) {
    fault = fmt::format("a matrix's stride is not a multiple of {}", multiple);
    finding.next_step = "Make the matrices contiguous, or pad their strides.";
  } else {
    const auto size = static_cast<std::size_t>(std::countr_zero(sizes));
    fault = fmt::format("{} = {} is not a multiple of {}", dimension_name(Op::gemm, size),
                        problem.shape[size], multiple);
    finding.next_step = "P" + padding_text(problem, padded).substr(1) +
                        ", with zeros, and ignore any extra outputs.";
    finding.evidence["size"] = static_cast<double>(problem.shape[size]);
    finding.evidence["padded_size"] = static_cast<double>(padded[size]);
  }
  finding.message =
      fmt::format("In {}, {}, so rows miss the {}-byte boundaries that cuBLAS's fast kernels need.",
                  gemm.name(), fault, vector_bytes);
}

}  // namespace

std::optional<Problem> aligned_problem(const TracedRow& gemm) {
  const Row& row = gemm.row;
  Problem problem = row.result.problem;
  if (!row.limit || !row.unit || !is_tensor(*row.unit) || !problem.dtype) return std::nullopt;
  const GemmDetail& detail = *gemm.traced.gemm;
  if (std::min(detail.stride_alignment, detail.address_alignment) >= vector_bytes ||
      row.fraction() * least_measured_gain > near_limit) {
    return std::nullopt;
  }
  if (detail.stride_alignment < vector_bytes && unaligned_sizes(row) != 0) {
    problem.shape = *padded_shape(row);
  }
  return problem;
}

std::optional<Remedy> align_gemm(const TracedRow& gemm) {
  const std::optional<Problem> aligned = aligned_problem(gemm);
  if (!aligned) return std::nullopt;
  const Row& row = gemm.row;
  const Experiment* trial = row.experiment(ExperimentKind::padded);
  const Seconds expected =
      trial != nullptr ? trial->seconds : row.limit->time / usual_share_of_limit + usual_ramp;
  // A GEMM that shared the GPU is charged only its part of the time.
  const Seconds time = gemm.traced.elapsed / gemm.calls();
  const double gain = time / expected;
  if (gain < (trial != nullptr ? least_measured_gain : least_inferred_gain)) return std::nullopt;

  Finding finding{
      .id = FindingId::unaligned,
      .basis = trial != nullptr ? Basis::measured : Basis::inferred,
      .evidence = {{"seconds", time.value}, {"expected_seconds", expected.value}, {"gain", gain}}};
  name_misalignment(gemm, aligned->shape, finding);
  finding.message += fmt::format(
      " It takes {} a call, {} of its limit. {}, it {} {}: {} as fast.", to_text(time),
      percent(row.limit->time / time),
      aligned->shape == row.result.problem.shape ? "Aligned"
                                                 : "Padded to " + to_text(aligned->shape),
      trial != nullptr ? "takes" : "should take about", to_text(expected), times(gain));
  return Remedy{std::move(finding), (time - expected) * gemm.calls()};
}

}  // namespace headroom::diagnosis
