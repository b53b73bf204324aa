#pragma once

#include <vector>

#include "diagnose/evidence.hpp"

namespace headroom::diagnosis {

/// Factors whose product, times the peak of the roof that binds, is the row's rate. A device with
/// no known peak starts from its ceiling. Needs a limit, and the row's findings.
std::vector<GapFactor> gap_of(const Evidence& row);

}  // namespace headroom::diagnosis
