#include "inspect/faults.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "model/format.hpp"

namespace headroom::inspect {
namespace {

std::int64_t offset_in(const NamedMemory& memory, std::uint64_t address) {
  return static_cast<std::int64_t>(address - memory.begin);
}

/// An index that has overflowed, or that is far too large, leaves every buffer far behind.
std::string global_target(const ptx::Fault& fault, std::span<const NamedMemory> given) {
  constexpr std::uint64_t null_page = 1 << 24;
  if (fault.address < null_page) return "through a null pointer; pass it a buffer";
  const auto distance = [&](const NamedMemory& memory) {
    const auto offset = static_cast<double>(offset_in(memory, fault.address));
    return std::max(-offset, offset - static_cast<double>(memory.bytes));
  };
  const auto nearest = std::ranges::min_element(given, {}, distance);
  constexpr double near = 1 << 20;
  if (nearest == given.end() || distance(*nearest) > near) {
    return "far outside every buffer; check the index, and any buffer that it comes from";
  }
  const double element =
      std::floor(static_cast<double>(offset_in(*nearest, fault.address)) / nearest->element_bytes);
  return fmt::format(
      "at element {:.0f} of {}, which has {}; guard the index, or make the buffer larger", element,
      nearest->name, nearest->bytes / nearest->element_bytes);
}

}  // namespace

std::string fault_text(const ptx::Fault& fault, const ptx::Site& site, const std::string& place,
                       std::span<const NamedMemory> given, Bytes shared_memory) {
  const bool is_misaligned = std::has_single_bit(fault.bytes) && fault.address % fault.bytes != 0;
  const std::string target =
      is_misaligned ? fmt::format("at an address that is no multiple of {}", fault.bytes)
      : site.space == ptx::Space::shared
          ? fmt::format(
                "outside the block's {} bytes of shared memory; check the index, and the "
                "third value in <<< >>>",
                with_commas(shared_memory.value))
          : global_target(fault, given);
  return fmt::format("{} access at {}: thread ({}, {}, {}) of block ({}, {}, {}) {} {} bytes {}",
                     is_misaligned ? "misaligned" : "out-of-range", place, fault.thread[0],
                     fault.thread[1], fault.thread[2], fault.block[0], fault.block[1],
                     fault.block[2], site.direction == ptx::Direction::load ? "reads" : "writes",
                     fault.bytes, target);
}

}  // namespace headroom::inspect
