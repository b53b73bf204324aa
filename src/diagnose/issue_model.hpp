#pragma once

#include <optional>

#include "diagnose/evidence.hpp"

namespace headroom::diagnosis {

/// Cycles between dependent FMAs since Volta. FP64 takes longer, so there this errs towards
/// silence.
inline constexpr int gpu_depth = 4;

/// How much of a device an `fma` row can keep busy. Each step of a chain waits for the one before,
/// so a lane is full only while `depth` independent steps are under way.
struct IssueModel {
  double lanes = 0;  ///< FMAs that a GPU starts each clock; 0 on a CPU.
  int depth = 0;
  double thread_share = 1;  ///< The part of the lanes that has a thread at all.
  double chain_share = 1;   ///< The part of those lanes' time that is not spent waiting.

  double share() const { return thread_share * chain_share; }
};

/// Absent for other rows, and for one that ran faster than the model allows.
std::optional<IssueModel> issue_model(const Evidence& row);

}  // namespace headroom::diagnosis
