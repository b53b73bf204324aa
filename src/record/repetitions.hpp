#pragma once

#include "headroom/run.hpp"

namespace headroom {

/// Adds the times of `again` to the row's samples. One failure fails the row.
void add_repetition(Result& row, const Result& again);

/// Sets `seconds` after the last repetition. A row without samples stays as it is.
void take_median_of_samples(Result& row);

}  // namespace headroom
