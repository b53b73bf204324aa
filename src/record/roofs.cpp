#include "record/roofs.hpp"

#include <algorithm>

namespace headroom {
namespace {

constexpr std::string_view dram_peak = "dram";

std::vector<NamedRoof> list_math(const std::map<MathUnit, ClockedRate>& math) {
  std::vector<NamedRoof> roofs;
  roofs.reserve(math.size());
  for (const auto& [unit, roof] : math) {
    roofs.push_back({name_of(unit), roof.rate.value, roof.clock, "FLOP/s"});
  }
  return roofs;
}

void add_math(std::map<MathUnit, ClockedRate>& math, const NamedRoof& roof) {
  if (const auto unit = from_name<MathUnit>(roof.name)) {
    math[*unit] = {FlopRate{roof.value}, roof.clock};
  }
}

}  // namespace

std::vector<NamedRoof> list_roofs(const Peaks& peaks) {
  auto roofs = list_math(peaks.math);
  if (peaks.dram) roofs.push_back({dram_peak, peaks.dram->value, std::nullopt, "B/s"});
  return roofs;
}

std::vector<NamedRoof> list_roofs(const Ceilings& ceilings) {
  auto roofs = list_math(ceilings.math);
  for (const auto& [path, rate] : ceilings.bandwidth) {
    roofs.push_back({name_of(path), rate.value, std::nullopt, "B/s"});
  }
  for (const auto& [delay, time] : ceilings.delay) {
    roofs.push_back({name_of(delay), time.value, std::nullopt, "s"});
  }
  return roofs;
}

void add_roof(Peaks& peaks, const NamedRoof& roof) {
  add_math(peaks.math, roof);
  if (roof.name == dram_peak) peaks.dram = Bandwidth{roof.value};
}

void add_roof(Ceilings& ceilings, const NamedRoof& roof) {
  add_math(ceilings.math, roof);
  if (const auto path = from_name<DataPath>(roof.name)) {
    ceilings.bandwidth[*path] = Bandwidth{roof.value};
  }
  if (const auto delay = from_name<Delay>(roof.name)) ceilings.delay[*delay] = Seconds{roof.value};
}

bool has_disturbed_ceilings(const DeviceRecord& device) {
  return device.busy &&
         std::ranges::count(device.probes, disturbed_reading, &ProbeReading::ceiling) > 0;
}

}  // namespace headroom
