#pragma once

#include "headroom/run.hpp"

namespace headroom {

/// Brings a row that was saved without an `origin`, by the first release, to today's meaning.
void migrate_row(Result& row);

}  // namespace headroom
