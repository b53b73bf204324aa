#include "measure/stale_ceilings.hpp"

#include <algorithm>

#include "model/roofline.hpp"
#include "model/work.hpp"
#include "record/races.hpp"

namespace headroom {
namespace {

// A user's call that is shorter than this may have had its work optimised away.
constexpr Seconds shortest_credible{10e-6};
constexpr double peak_tolerance = 1.05;

double math_excess(const Result& row, const DeviceRecord& device) {
  const MathUnit unit = math_unit_of(row, device).value_or(MathUnit::fp32);
  const auto roof = math_roof(device, unit, row.clock);
  if (!row.flops || !roof || roof->source != RoofSource::ceiling) return 0;
  const FlopRate rate = *row.flops / row.seconds;
  const auto peak = device.peaks.math.find(unit);
  const bool is_possible =
      peak == device.peaks.math.end() || rate <= peak_tolerance * at_clock(peak->second, row.clock);
  return is_possible ? rate / roof->rate : 0;
}

/// Each level is charged only with the bytes that the levels above it cannot have held.
double memory_excess(const Result& row, const DeviceRecord& device) {
  const Bytes bytes = row.bytes.value_or(Bytes{});
  const Bytes of_problem = work_of(row.problem).value_or(Work{.written = bytes}).written;
  const Bytes written = row.impl == impl::read ? Bytes{} : row.written.value_or(of_problem);
  const Bytes read = bytes - written;

  double excess = 0;
  Bytes above;
  const Spec& spec = device.spec;
  for (const auto& [level, size] :
       {std::pair{DataPath::l1, spec.l1}, {DataPath::l2, spec.l2}, {DataPath::l3, spec.l3}}) {
    if (!size) continue;
    if (const auto found = device.ceilings.bandwidth.find(level);
        found != device.ceilings.bandwidth.end()) {
      excess = std::max(excess, (read - above) / row.seconds / found->second);
    }
    above += *size;
  }

  const Work in_dram{.read = std::max(row.timing == Timing::cold ? read : read - above, Bytes{}),
                     .written = std::max(written - above, Bytes{})};
  const Bandwidth rate = in_dram.bytes() / row.seconds;
  if (device.peaks.dram && rate > peak_tolerance * *device.peaks.dram) return 0;
  const auto roof = dram_roof(device, in_dram);
  return roof && roof->source == RoofSource::ceiling ? std::max(excess, rate / roof->rate) : excess;
}

}  // namespace

double excess_over_ceilings(std::span<const Result> rows, std::size_t index,
                            const DeviceRecord& device) {
  double excess = 0;
  for (const Result& row : rows) {
    const Seconds shortest = role_of(row) == Role::other ? shortest_credible : Seconds{};
    if (row.device != index || row.verified == false || row.seconds <= shortest) continue;
    excess = std::max({excess, math_excess(row, device), memory_excess(row, device)});
  }
  return excess;
}

}  // namespace headroom
