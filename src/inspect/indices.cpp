#include "inspect/indices.hpp"

#include <algorithm>
#include <cmath>

#include "inspect/launch/element_type.hpp"

namespace headroom::inspect {
namespace {

// Both are default values, so the kernel accepts them. They lie 64 apart, which moves an index
// into a bitmap by whole words, and one that is masked to a small table not at all.
constexpr int high_index = default_integers - 1;
constexpr int low_index = high_index - 64;

ptx::Word reach_of(const ptx::Site& site, const ptx::Readings& readings) {
  return readings.highest.at(site.counter + ptx::reach_counter);
}

ptx::Word lanes_at(const ptx::Site& site, const ptx::Readings& readings) {
  return readings.counters.at(site.basic_block + ptx::lanes_counter);
}

}  // namespace

std::optional<IndexRange> wider_index_range(const ptx::Probed& probed,
                                            std::span<const NamedMemory> given, Number number,
                                            const ptx::Readings& by_default,
                                            const CountWith& count_with) {
  const ptx::Readings low = count_with(low_index);
  if (std::ranges::all_of(probed.sites, [&](const ptx::Site& site) {
        return reach_of(site, low) == reach_of(site, by_default);
      })) {
    return std::nullopt;
  }
  const ptx::Readings high = count_with(high_index);

  std::optional<IndexRange> range;
  for (const ptx::Site& site : probed.sites) {
    const auto table = std::ranges::find_if(given, [&](const NamedMemory& memory) {
      return memory.holds(reach_of(site, low) - 1) && memory.holds(reach_of(site, high) - 1);
    });
    if (table == given.end() || reach_of(site, low) == reach_of(site, high) ||
        lanes_at(site, low) != lanes_at(site, high)) {
      continue;
    }
    const auto index = static_cast<std::size_t>(table - given.begin());
    const auto bytes = static_cast<double>(table->bytes);
    const auto reach = static_cast<double>(reach_of(site, high) - table->begin);
    const double stride = (reach - static_cast<double>(reach_of(site, low) - table->begin)) /
                          (high_index - low_index);
    const bool is_linear = stride > 0 && reach_of(site, by_default) <= reach_of(site, high);
    // A hash or a remainder may reach the whole table with few values.
    if (!is_linear && 2.0 * static_cast<double>(by_default.bytes_reached.at(index)) > bytes)
      continue;
    const double end = is_linear ? default_integers + std::floor((bytes - reach) / stride)
                                 : bytes / table->element_bytes;
    if (!range || end < range->end) range = {index, site.place, end};
  }
  if (!range) return std::nullopt;
  range->end = std::min(range->end, std::ldexp(1.0, value_bits(number)));
  return range->end >= 2 * default_integers ? range : std::nullopt;
}

}  // namespace headroom::inspect
