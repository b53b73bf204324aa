#pragma once

#include <optional>

#include "headroom/problem.hpp"

namespace headroom {

/// What is known of the work of one call. A count that is unknown is zero here, and absent in a
/// row.
struct Task {
  Problem problem{};
  std::optional<Work> work{};
  bool has_flops = true;
  bool has_bytes = true;
};

}  // namespace headroom
