#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "diagnose/diagnose.hpp"
#include "model/card_names.hpp"
#include "model/peaks.hpp"
#include "model/work.hpp"

// Small runs, built by hand.
namespace headroom::test {

/// A card with its peaks alone, as for an imported table.
inline Run run_on(std::string_view card) { return {.devices = {record_of(find_card(card))}}; }

/// An H100 with ceilings, as for a live run.
inline Run live_h100() {
  Run run = run_on("H100 SXM");
  run.devices[0].ceilings = {.math = {{MathUnit::fp32, {FlopRate{66e12}, Hertz{1980e6}}},
                                      {MathUnit::tensor_fp16, {FlopRate{890e12}, Hertz{1750e6}}}},
                             .bandwidth = {{DataPath::dram_read, Bandwidth{3190e9}},
                                           {DataPath::dram_copy, Bandwidth{3040e9}},
                                           {DataPath::l2, Bandwidth{7000e9}}},
                             .delay = {{Delay::launch, Seconds{3e-6}}}};
  return run;
}

inline Problem gemm(Shape shape, DType dtype = DType::f16) {
  return {.op = Op::gemm, .dtype = dtype, .layout = Layout::nn, .shape = std::move(shape)};
}
inline Problem cube(std::int64_t size) { return gemm({size, size, size}); }
inline Problem transpose(std::int64_t size) {
  return {.op = Op::transpose, .dtype = DType::f32, .shape = {size, size}};
}

inline Result& add(Run& run, const Problem& problem, Seconds time, std::string impl = "cublas") {
  const Work work = *work_of(problem);
  return run.results.emplace_back(Result{.problem = problem,
                                         .impl = std::move(impl),
                                         .seconds = time,
                                         .flops = work.flops,
                                         .bytes = work.bytes()});
}
inline Result& add_tflops(Run& run, const Problem& problem, double rate,
                          std::string impl = "cublas") {
  return add(run, problem, work_of(problem)->flops / FlopRate{rate * 1e12}, std::move(impl));
}
inline Result& add_gbs(Run& run, const Problem& problem, double rate, std::string impl = "cublas") {
  return add(run, problem, work_of(problem)->bytes() / Bandwidth{rate * 1e9}, std::move(impl));
}

/// Gives a row what a live one has.
inline Result& sampled(Result& row, double megahertz = 1750) {
  row.origin = Origin::measured;
  row.samples.assign(9, row.seconds);
  row.timing = Timing::cold;
  row.clock = Hertz{megahertz * 1e6};
  return row;
}

inline std::vector<std::string> ids(const std::vector<Finding>& findings) {
  std::vector<std::string> names;
  names.reserve(findings.size());
  for (const Finding& finding : findings) names.emplace_back(name_of(finding.id));
  return names;
}

/// The first size of each row that a finding is about.
inline std::vector<std::int64_t> sizes(const Run& run, const Finding& finding) {
  std::vector<std::int64_t> found;
  found.reserve(finding.results.size());
  for (const std::size_t row : finding.results) found.push_back(run.results[row].problem.shape[0]);
  return found;
}

}  // namespace headroom::test
