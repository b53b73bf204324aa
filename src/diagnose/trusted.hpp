#pragma once

#include "model/roofline.hpp"
#include "record/roofs.hpp"

namespace headroom::diagnosis {

/// Calls one of roofline.hpp's functions, but passes over ceilings that other work disturbed. They
/// are too low by an unknown factor, so any slow kernel could seem to be at its limit.
auto trusted(auto roof_of, const DeviceRecord& device, const auto&... arguments) {
  if (!has_disturbed_ceilings(device)) return roof_of(device, arguments...);
  return roof_of({.kind = device.kind, .spec = device.spec, .peaks = device.peaks}, arguments...);
}

}  // namespace headroom::diagnosis
