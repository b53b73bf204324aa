#pragma once

#include <functional>
#include <optional>
#include <span>

#include "inspect/faults.hpp"
#include "inspect/launch/kernel_launch.hpp"
#include "inspect/ptx/tally.hpp"

namespace headroom::inspect {

struct IndexRange {
  std::size_t table = 0;  ///< Index into the memory that the kernel was given.
  ptx::Place place{};
  double end = 0;
};

/// Counts the kernel again, with one buffer holding this number throughout.
using CountWith = std::function<ptx::Readings(int value)>;

/// Finds out whether a buffer of default integers, of type `number`, holds indices that could be
/// far larger. If they are indices, another value moves an access and leaves the control flow
/// alone; how far it moves gives the stride, and the room that is left gives the range.
std::optional<IndexRange> wider_index_range(const ptx::Probed& probed,
                                            std::span<const NamedMemory> given, Number number,
                                            const ptx::Readings& by_default,
                                            const CountWith& count_with);

}  // namespace headroom::inspect
