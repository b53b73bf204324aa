#pragma once

#include <functional>
#include <string>
#include <vector>

#include "inspect/candidate.hpp"
#include "measure/progress.hpp"

namespace headroom::inspect {

/// Runs the races in a child process, which calls `open`, and adds their rows to `rows`. When a
/// candidate brings the child down, its state says why, and a new child goes on from that race.
/// Throws UnavailableError for a failure that is no candidate's, and Interrupted.
void supervise(std::vector<std::vector<Candidate>>& races, const std::function<RaceRunner()>& open,
               const Progress& progress, std::vector<Result>& rows);

}  // namespace headroom::inspect
