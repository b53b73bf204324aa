#pragma once

#include <span>
#include <string>

#include "inspect/ptx/instrument.hpp"
#include "inspect/ptx/probe_state.hpp"

namespace headroom::inspect {

/// Memory that a kernel was given.
struct NamedMemory {
  std::string name{};  ///< "argument 2 (float[n])".
  std::uint64_t begin = 0;
  std::int64_t bytes = 0;
  int element_bytes = 1;

  bool holds(std::uint64_t address) const {
    return address - begin < static_cast<std::uint64_t>(bytes);
  }
};

/// What went wrong, in the terms of the launch line. `place` is the text of the site's.
std::string fault_text(const ptx::Fault& fault, const ptx::Site& site, const std::string& place,
                       std::span<const NamedMemory> given, Bytes shared_memory);

}  // namespace headroom::inspect
