#pragma once

#include <functional>
#include <string>

#include "inspect/candidate.hpp"

namespace headroom::inspect {

struct Ending {
  enum class Kind { finished, bad_input, unavailable, timed_out, crashed };
  Kind kind = Kind::finished;
  std::size_t candidate = 0;  ///< With `step`, the last that the worker announced.
  Step step = Step::own_work;
  std::string reason{};
};

using SendRun = std::function<void(Run)>;

/// Does `work` in a copy of this process, so that a kernel which hangs or ruins its context takes
/// only that with it. The worker is killed if a step outlasts its time. What it sends comes to
/// `receive`, and its standard output is discarded. This process must have one thread, and must not
/// have opened a GPU. Throws Interrupted after a signal.
Ending run_in_worker(const std::function<void(const Watch&, const SendRun&)>& work,
                     const SendRun& receive);

}  // namespace headroom::inspect
