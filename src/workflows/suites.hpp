#pragma once

#include <string>
#include <vector>

#include "workflows/bench.hpp"

// The problems that Headroom's kernels are judged on.
namespace headroom {

/// What `bench` and the survey run when no type or shape is given. The shape shrinks to fit.
DType usual_dtype(Op op, DeviceKind kind);
Shape usual_shape(Op op, DType dtype, DeviceKind kind, Bytes free_memory);

/// The names of a suite's sets, in order.
std::vector<std::string> suite_sets(Op op);

/// The suite of gemv, transpose, permute or gemm, in the request's types and layouts or else in all
/// that the kind of device runs. A seed gives the same random shapes on every machine. Throws
/// UnavailableError for gemm on a CPU.
std::vector<Job> suite_jobs(const BenchRequest& request, DeviceKind kind);

}  // namespace headroom
