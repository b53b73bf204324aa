#pragma once

#include <optional>

#include "measure/sampler.hpp"

namespace headroom::inspect {

/// The time of the fastest plain kernel that reads and writes as many bytes. Absent if there are
/// none, or there is no room for them.
std::optional<Seconds> time_plain_traffic(Sampler& sampler, Bytes read, Bytes written,
                                          Timing timing);

}  // namespace headroom::inspect
