#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "headroom/device.hpp"
#include "inspect/ptx/module.hpp"

namespace headroom::inspect::ptx {

/// What one PTX instruction comes to, once it is assembled.
struct Effort {
  // For each warp.
  double instructions = 0;
  double essential = 0;
  double tensor_flops = 0;
  double barriers = 0;
  double shuffles = 0;
  // For each lane.
  double fp32_flops = 0;
  double fp64_flops = 0;
  double fp16_flops = 0;
  double integer_ops = 0;
  double special_ops = 0;
  double fp64_conversions = 0;

  Effort& operator+=(const Effort& other);
  bool has_flops() const { return fp32_flops + fp64_flops + fp16_flops > 0; }
};

/// Absent for an instruction whose work is unknown.
std::optional<Effort> effort_of(const Instruction& instruction);

/// How often each register of a function is read.
std::map<std::string_view, int> reads_in(const Function& function);

/// The same for each instruction of a stretch, given what uses its result there.
std::vector<std::optional<Effort>> efforts_in(std::span<const Instruction> stretch,
                                              const std::map<std::string_view, int>& reads);

/// Absent unless it is a matrix product.
std::optional<MathUnit> tensor_unit_of(const Instruction& instruction);

/// The longest run of arithmetic in which each step needs the one before.
struct Chain {
  double cycles = 0;
  Place end{};
};

Chain longest_chain(std::span<const Instruction> stretch);

}  // namespace headroom::inspect::ptx
