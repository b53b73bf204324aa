#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "headroom/device.hpp"

// Peaks and ceilings as files hold them: flat lists of named numbers.
namespace headroom {

struct NamedRoof {
  std::string_view name{};
  double value = 0;
  std::optional<Hertz> clock{};
  std::string_view unit{};  ///< "FLOP/s", "B/s" or "s". Not read back.
};

std::vector<NamedRoof> list_roofs(const Peaks& peaks);
std::vector<NamedRoof> list_roofs(const Ceilings& ceilings);

/// A name that this version does not know is skipped.
void add_roof(Peaks& peaks, const NamedRoof& roof);
void add_roof(Ceilings& ceilings, const NamedRoof& roof);

/// A reading of this name, among a device's probes, counts the ceilings that other work disturbed.
inline constexpr std::string_view disturbed_reading = "disturbed";
bool has_disturbed_ceilings(const DeviceRecord& device);

}  // namespace headroom
