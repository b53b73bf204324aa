#include "record/migrations.hpp"

#include <algorithm>
#include <charconv>
#include <set>
#include <string_view>
#include <utility>

#include "headroom/inspection.hpp"
#include "headroom/trace.hpp"

namespace headroom {
namespace {

/// A rate that came without its work was saved as the work of one second.
void drop_invented_second(Result& row) {
  const bool has_no_work = row.problem.shape.empty() || row.problem.op == Op::custom;
  if (row.seconds != Seconds{1} || !has_no_work || !(row.flops || row.bytes)) return;
  row.bare_flop_rate = row.flop_rate();
  row.bare_bandwidth = row.bandwidth();
  row.flops.reset();
  row.bytes.reset();
  row.seconds = Seconds{};
  if (row.comparison && row.comparison->baseline == Seconds{1}) row.comparison.reset();
}

/// An imported batch was saved as the name of a set.
void take_batch_from_set(Result& row) {
  constexpr std::string_view lead = "batch of ";
  if (!row.set.starts_with(lead)) return;
  const char* const end = row.set.data() + row.set.size();
  std::int64_t batch = 0;
  if (std::from_chars(row.set.data() + lead.size(), end, batch).ptr != end || batch < 1) return;
  row.problem.batch = batch;
  row.set.clear();
}

void take_problem_from_gemm(const GemmDetail& gemm, Problem& problem) {
  if (std::in_range<std::int64_t>(gemm.batch) && gemm.batch > 1) {
    problem.batch = static_cast<std::int64_t>(gemm.batch);
  }
  // An f32 product has no `dtype` where cuBLAS made it in other types.
  if (gemm.input != DType::f32 && gemm.input != DType::f64) problem.dtype = gemm.input;
  if (gemm.output != gemm.input) problem.output_dtype = gemm.output;
}

}  // namespace

void migrate_row(Result& row) {
  if (row.traced) {
    row.origin = Origin::traced;
    if (row.traced->gemm) take_problem_from_gemm(*row.traced->gemm, row.problem);
  } else if (row.inspection) {
    row.origin = row.has_time() ? Origin::measured : Origin::compiled;
    if (row.inspection->was_compared == true) row.verified = true;
    if (row.inspection->difference) row.verified = false;
  } else if (!row.samples.empty()) {
    row.origin = Origin::measured;
  } else {
    drop_invented_second(row);
    take_batch_from_set(row);
  }
}

void migrate_run(Run& run) {
  if (run.command != "compare" || run.comparison) return;
  std::set<std::string_view> sources;
  for (const DeviceRecord& device : run.devices) sources.insert(device.source);
  // Of two runs, only the second's rows are kept, and its devices come first.
  const auto is_elsewhere = [&](const Result& row) {
    return run.devices[row.device].source != run.devices.front().source;
  };
  run.comparison = RunComparison{.is_fleet = sources.size() > 2 ||
                                             std::ranges::any_of(run.results, is_elsewhere)};
}

}  // namespace headroom
