#pragma once

#include "headroom/run.hpp"

namespace headroom {

/// Brings a row that was saved without an `origin`, by the first release, to today's meaning.
void migrate_row(Result& row);

/// The same for what a run says as a whole. A run of today stays as it is.
void migrate_run(Run& run);

}  // namespace headroom
