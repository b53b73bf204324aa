#pragma once

#include <span>

#include "headroom/measure.hpp"

// What a caller of `measure` gave, checked. Each function throws InputError.
namespace headroom::api {

Problem problem_of(const Workload& workload);
Work counts_of(const Workload& workload);

/// Where all of them run. Their names must tell their rows apart, from Headroom's own too.
DeviceKind device_kind_of(std::span<const Candidate> candidates, const Problem& problem,
                          bool with_rivals);

}  // namespace headroom::api
