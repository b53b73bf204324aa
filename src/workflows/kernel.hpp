#pragma once

#include <optional>
#include <string>

#include "inspect/launch/request.hpp"
#include "workflows/session.hpp"

namespace headroom {

/// A child process asks, so that `inspect_kernels` can still follow.
Capability capability_of_gpu(const std::optional<std::string>& device);

/// Compiles, times and counts a user's launches, and diagnoses them. A launch that fails is noted
/// and the others are kept. The GPU is used by child processes only, so the caller must not have
/// opened it.
Outcome inspect_kernels(const inspect::Request& request, const std::optional<std::string>& device,
                        const SessionOptions& options);

/// What compiling for `gpu` shows. With no launch line there is a row for each kernel of the file.
Outcome compile_kernels(const inspect::Request& request, const DeviceRecord& gpu);

/// The kernels of a file, each with a launch line to start from. It needs no GPU.
std::string list_kernels(const inspect::Request& request);

}  // namespace headroom
