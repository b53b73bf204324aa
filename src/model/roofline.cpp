#include "model/roofline.hpp"

#include <algorithm>

#include "model/peaks.hpp"

namespace headroom {
namespace {

std::optional<Bandwidth> ceiling_of(const DeviceRecord& device, DataPath path) {
  const auto found = device.ceilings.bandwidth.find(path);
  if (found == device.ceilings.bandwidth.end()) return std::nullopt;
  return found->second;
}

/// Capabilities 10 and 11 reach their tensor rates only with `tcgen05`. A ceiling that a run holds
/// for them is that of `mma.sync`, a fraction of what a GEMM can do.
bool can_be_probed(const DeviceRecord& device, MathUnit unit) {
  const int major = device.spec.capability.value_or(Capability{}).major;
  return (major != 10 && major != 11) || !is_tensor(unit) || unit == MathUnit::tensor_fp64;
}

}  // namespace

FlopRate at_clock(const ClockedRate& rate, std::optional<Hertz> clock) {
  return clock && rate.clock ? rate.rate * (*clock / *rate.clock) : rate.rate;
}

std::optional<MathRoof> math_roof(const DeviceRecord& device, MathUnit unit,
                                  std::optional<Hertz> clock) {
  const auto& ceilings = device.ceilings.math;
  if (const auto found = ceilings.find(unit);
      found != ceilings.end() && can_be_probed(device, unit)) {
    return MathRoof{at_clock(found->second, clock), RoofSource::ceiling};
  }
  if (const auto found = device.peaks.math.find(unit); found != device.peaks.math.end()) {
    return MathRoof{at_clock(found->second, clock), RoofSource::peak};
  }
  return std::nullopt;
}

void add_split_roof(DeviceRecord& device, MathUnit unit) {
  if (unit != MathUnit::split_fp16 && unit != MathUnit::split_tf32) return;
  const MathUnit used =
      unit == MathUnit::split_fp16 ? MathUnit::tensor_fp16 : MathUnit::tensor_tf32;
  for (auto* roofs : {&device.peaks.math, &device.ceilings.math}) {
    if (const auto found = roofs->find(used); found != roofs->end()) {
      (*roofs)[unit] = {found->second.rate / 3, found->second.clock};
    }
  }
}

std::optional<MemoryRoof> dram_roof(const DeviceRecord& device, const Work& work) {
  const auto read = ceiling_of(device, DataPath::dram_read);
  if (!read) {
    if (!device.peaks.dram) return std::nullopt;
    return MemoryRoof{*device.peaks.dram, RoofSource::peak};
  }
  // Reads and writes that pair off move as a copy does; the rest go one way.
  const Bytes paired = std::min(work.read, work.written);
  const Seconds time =
      2 * paired / ceiling_of(device, DataPath::dram_copy).value_or(*read) +
      (work.read - paired) / *read +
      (work.written - paired) / ceiling_of(device, DataPath::dram_write).value_or(*read);
  return MemoryRoof{time.value > 0 ? work.bytes() / time : *read, RoofSource::ceiling};
}

std::optional<MemoryRoof> warm_roof(const DeviceRecord& device, const Work& work) {
  if (const auto cache = cache_holding(device, work.bytes())) {
    if (const auto rate = ceiling_of(device, cache->level)) {
      return MemoryRoof{*rate, RoofSource::ceiling, cache->level};
    }
  }
  return dram_roof(device, work);
}

std::optional<Cache> cache_holding(const DeviceRecord& device, Bytes working_set) {
  const Spec& spec = device.spec;
  // A GPU's L1 is emptied between launches.
  if (device.kind == DeviceKind::cpu && spec.l1 && working_set <= *spec.l1) {
    return Cache{DataPath::l1, *spec.l1};
  }
  if (spec.l2 && working_set <= *spec.l2) return Cache{DataPath::l2, *spec.l2};
  if (spec.l3 && working_set <= *spec.l3) return Cache{DataPath::l3, *spec.l3};
  return std::nullopt;
}

std::optional<Cache> last_level_cache(const DeviceRecord& device) {
  if (device.spec.l3) return Cache{DataPath::l3, *device.spec.l3};
  if (device.spec.l2) return Cache{DataPath::l2, *device.spec.l2};
  return std::nullopt;
}

}  // namespace headroom
