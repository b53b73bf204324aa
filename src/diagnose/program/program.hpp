#pragma once

#include "headroom/run.hpp"

namespace headroom::diagnosis {

/// What `diagnose` does for a run that has a trace.
void diagnose_program(Run& run);

}  // namespace headroom::diagnosis
