#pragma once

#include "measure/device.hpp"

namespace headroom::cpu {

/// See Device::prepare.
Race prepare_race(const Problem& problem, Bytes free_memory);

}  // namespace headroom::cpu
