#pragma once

#include "headroom/units.hpp"

// What `headroom run` learns about a whole program.
namespace headroom {

/// All the launches or transfers that one row of a traced program stands for.
struct Traced {
  Seconds total{};
};

struct Trace {
  Seconds wall{};
};

}  // namespace headroom
