#pragma once

#include <optional>

#include "headroom/device.hpp"
#include "headroom/problem.hpp"

namespace headroom {

enum class RoofSource { yardstick, ceiling, peak };

struct MathRoof {
  FlopRate rate{};
  RoofSource source = RoofSource::peak;
};

struct MemoryRoof {
  Bandwidth rate{};
  RoofSource source = RoofSource::peak;
  std::optional<DataPath> cache{};  ///< Set when `rate` is a cache's ceiling, and not DRAM's.
};

struct Cache {
  DataPath level = DataPath::l2;
  Bytes size{};
};

/// The rate at another clock; unchanged where either clock is unknown.
FlopRate at_clock(const ClockedRate& rate, std::optional<Hertz> clock);

/// The unit's ceiling, or else its peak, at the clock that a kernel held.
std::optional<MathRoof> math_roof(const DeviceRecord& device, MathUnit unit,
                                  std::optional<Hertz> clock);

/// DRAM's ceiling for this mix of reads and writes, or else its peak.
std::optional<MemoryRoof> dram_roof(const DeviceRecord& device, const Work& work);

/// The roof for work that repeats on the same data: a cache's ceiling if it fits one, else DRAM's.
std::optional<MemoryRoof> warm_roof(const DeviceRecord& device, const Work& work);

/// The smallest cache that keeps `working_set` from one launch to the next.
std::optional<Cache> cache_holding(const DeviceRecord& device, Bytes working_set);
std::optional<Cache> last_level_cache(const DeviceRecord& device);

/// If `unit` is one that splits FP32, gives the device its peak and ceiling, which follow from
/// those of the tensor cores that it uses.
void add_split_roof(DeviceRecord& device, MathUnit unit);

}  // namespace headroom
