#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "measure/device.hpp"

namespace headroom {

struct ChosenDevice {
  std::unique_ptr<Device> device{};
  DeviceRecord record{};             ///< With its host and peaks, but no ceilings yet.
  std::vector<std::string> notes{};  ///< Why it is the CPU, if it was not asked for.
};

ChosenDevice describe_device(std::unique_ptr<Device> device);

/// Opens "cpu", "cuda" or "cuda:N"; with no name, "cuda" or else the CPU. "cuda" is the GPU of the
/// process's local rank: the first, unless a launcher started it. Throws InputError for any other
/// name, and UnavailableError if the named device is not there.
ChosenDevice choose_device(const std::optional<std::string>& name);

}  // namespace headroom
