#pragma once

#include <functional>
#include <string>

#include "cli/outputs.hpp"
#include "workflows/session.hpp"

// What the commands that measure have in common.
namespace headroom::cli {

struct MeasuringFlags {
  Argument device{};
  bool refresh = false;
  Outputs outputs{};
};

void add_measuring_options(
    Command command, MeasuringFlags& flags,
    const char* device_help =
        "cpu, cuda or cuda:N (default: the first GPU or the local rank's, else the CPU)");

using Measurement = std::function<Outcome(const SessionOptions&)>;

/// Delivers whatever `measure` finished, even after an error or a signal. Then it throws that error
/// or ends by that signal; a wrong result gives `failed`.
ExitStatus measure_and_deliver(const MeasuringFlags& flags, Delivery& delivery,
                               const Measurement& measure);

/// The same, after it checks the outputs and opens the device for `measure` to use.
ExitStatus run_measuring(const std::string& command, const MeasuringFlags& flags,
                         const std::function<void(Session&)>& measure);

}  // namespace headroom::cli
