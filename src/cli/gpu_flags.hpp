#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "workflows/gpu_description.hpp"

// The flags that describe a GPU, which several commands share.
namespace headroom::cli {

struct GpuFlags {
  Argument name, from, capability, processors, clock, segment;
  Argument bus_bits, memory_clock, pin_rate, bandwidth, l2;
  std::vector<std::string> claims;
};

/// Those that say which GPU it is, with nothing about its memory.
void add_gpu_choice_options(Command command, GpuFlags& flags);
/// All of them.
void add_gpu_options(Command command, GpuFlags& flags);

GpuDescription description_of(const GpuFlags& flags);

}  // namespace headroom::cli
