#pragma once

#include <span>

#include "headroom/measure.hpp"

// What a caller of `measure` gave, checked. Each function throws InputError.
namespace headroom::api {

Problem problem_of(const Workload& workload);
/// Those of the workload's problem, where it gives none of its own.
Work counts_of(const Workload& workload, const Problem& problem);

/// Where all of them run. Their names must tell their rows apart, from Headroom's own too.
DeviceKind device_kind_of(std::span<const Candidate> candidates, const Problem& problem,
                          bool with_rivals);

}  // namespace headroom::api
