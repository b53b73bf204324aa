#pragma once

#include <functional>
#include <string>
#include <vector>

#include "inspect/entry.hpp"
#include "measure/progress.hpp"

namespace headroom::inspect {

/// Runs the heats in a child process, which calls `open`, and adds their rows to `rows`. When an
/// entry brings the child down, its state says why, and a new child goes on from that heat. Throws
/// UnavailableError for a failure that is no entry's, and Interrupted.
void supervise(std::vector<std::vector<Entry>>& heats, const std::function<HeatRunner()>& open,
               const Progress& progress, std::vector<Result>& rows);

}  // namespace headroom::inspect
