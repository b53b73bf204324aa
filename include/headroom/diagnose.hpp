#pragma once

#include <string>

#include "headroom/error.hpp"
#include "headroom/run.hpp"

// Reasoning that needs no device.
namespace headroom {

/// A GPU of the catalogue, such as "RTX 3090", with its spec and peaks. Throws InputError for a
/// name that fits none, or several.
DeviceRecord gpu_named(const std::string& name);

/// Concludes each row's bound, fraction of its limit, gap and findings, and the run's findings
/// about sweeps. It replaces its earlier conclusions, so call it again after adding rows.
void diagnose(Run& run);

}  // namespace headroom
