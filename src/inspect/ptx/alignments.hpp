#pragma once

#include "inspect/ptx/module.hpp"

namespace headroom::inspect::ptx {

/// The low bits of registers, as far as the code alone fixes them.
class Alignments {
 public:
  explicit Alignments(const Function& function);

  /// Whether `base + offset` is always a multiple of `bytes`, a power of two up to 16.
  bool is_aligned(std::string_view base, std::int64_t offset, int bytes) const;

 private:
  struct LowBits {
    unsigned known = 0;  ///< How many.
    unsigned value = 0;
  };

  std::optional<LowBits> operand_bits(std::string_view operand) const;
  std::optional<LowBits> result_bits(const Instruction& instruction) const;

  const Function& function_;
  std::map<std::string_view, LowBits> registers_;
};

}  // namespace headroom::inspect::ptx
