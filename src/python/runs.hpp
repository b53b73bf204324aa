#pragma once

#include "headroom/run.hpp"
#include "python/object.hpp"

namespace headroom::python {

/// Python holds a run as its JSON.
Object json_of(const Run& run);

}  // namespace headroom::python
