#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "inspect/compile/binding.hpp"
#include "inspect/launch/request.hpp"
#include "inspect/ptx/tally.hpp"

namespace headroom::inspect {

/// One launch on its way to becoming a row.
struct Entry {
  enum class State {
    sound,
    faulted,      ///< The untouched kernel failed, and the instrumented copy may say where.
    uncountable,  ///< The copy failed, so the kernel is only timed.
    failed,
  };

  const PlannedLaunch* planned = nullptr;  ///< Null for a kernel that is only compiled.
  std::string symbol{};
  BoundArguments binding{};
  Result row{};
  Inspection inspection{};  ///< Without the counts, which are in `tally`.
  ptx::Tally tally{};
  State state = State::sound;
  std::string trouble{};
  bool varies_indices = true;  ///< Until the kernel has failed on the values that this tries.

  void fail(std::string reason) {
    state = State::failed;
    trouble = std::move(reason);
  }
};

/// What is being done for an entry, which decides what a failure means.
enum class Step { prepare, first_launch, count, vary_indices, time };

/// Announces a step for one entry of a heat, and the time that it may take.
using Watch = std::function<void(std::size_t entry, Step step, Seconds allowed)>;

/// Gives a row for each entry that has not failed. Throws headroom::Error for one that does.
using HeatRunner = std::function<std::vector<Result>(std::span<const Entry>, const Watch&)>;

}  // namespace headroom::inspect
