#include "inspect/ptx/alignments.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace headroom::inspect::ptx {
namespace {

constexpr unsigned tracked_bits = 4;

unsigned zeros_of(unsigned value, unsigned known) {
  return std::min(known, static_cast<unsigned>(std::countr_zero(value)));
}

}  // namespace

Alignments::Alignments(const Function& function) : function_(function) {
  // A register starts as what its first definition gives, and each other can only take from that.
  for (bool changed = true; std::exchange(changed, false);) {
    for (const Instruction& instruction : function.instructions) {
      const auto results = instruction.results();
      auto bits = results.size() == 1 ? result_bits(instruction) : LowBits{};
      if (!bits) continue;
      bits->known = std::min(bits->known, tracked_bits);
      for (const std::string_view result : results) {
        const auto [held, is_new] = registers_.try_emplace(result, *bits);
        const unsigned agreed =
            zeros_of(held->second.value ^ bits->value, std::min(held->second.known, bits->known));
        changed |= is_new || agreed < held->second.known;
        held->second.known = agreed;
      }
    }
  }
}

bool Alignments::is_aligned(std::string_view base, std::int64_t offset, int bytes) const {
  const LowBits bits = operand_bits(base).value_or(LowBits{});
  return std::cmp_greater_equal(
      1U << zeros_of(bits.value + static_cast<unsigned>(offset), bits.known), bytes);
}

std::optional<Alignments::LowBits> Alignments::operand_bits(std::string_view operand) const {
  if (const auto number = integer_in(operand)) {
    return LowBits{tracked_bits, static_cast<unsigned>(*number)};
  }
  if (const auto held = registers_.find(operand); held != registers_.end()) return held->second;
  if (function_.register_bits(operand) > 0) return std::nullopt;
  // What is left is a special register, or an array, which the assembler is free to align.
  return operand.starts_with('%') ? LowBits{} : LowBits{tracked_bits, 0};
}

std::optional<Alignments::LowBits> Alignments::result_bits(const Instruction& instruction) const {
  const std::string_view name = instruction.name();
  const bool copies = name == "mov" || (name == "cvt" && instruction.opcode.size() == 3);
  const bool multiplies = (name == "mul" || name == "mad") && !instruction.has("hi");
  if (!copies && !multiplies && name != "add" && name != "sub" && name != "shl" && name != "and" &&
      name != "or" && name != "xor") {
    return LowBits{};
  }
  if (instruction.operand(1).starts_with('{')) return LowBits{};
  const auto a = operand_bits(instruction.operand(1));
  if (!a || copies) return a;
  const auto b = operand_bits(instruction.operand(2));
  if (!b) return std::nullopt;

  const unsigned common = std::min(a->known, b->known);
  const unsigned zeros_a = zeros_of(a->value, a->known);
  const unsigned zeros_b = zeros_of(b->value, b->known);
  if (name == "add") return LowBits{common, a->value + b->value};
  if (name == "sub") return LowBits{common, a->value - b->value};
  if (name == "or") return LowBits{common, a->value | b->value};
  if (name == "xor") return LowBits{common, a->value ^ b->value};
  if (name == "and") return LowBits{std::max({common, zeros_a, zeros_b}), a->value & b->value};
  if (name == "shl") {
    const auto shift = integer_in(instruction.operand(2));
    if (!shift) return LowBits{zeros_a, 0};
    const auto by = static_cast<unsigned>(std::clamp<std::int64_t>(*shift, 0, tracked_bits));
    return LowBits{a->known + by, a->value << by};
  }
  const LowBits product{std::min(a->known + zeros_b, b->known + zeros_a), a->value * b->value};
  if (name == "mul") return product;
  const auto c = operand_bits(instruction.operand(3));
  if (!c) return std::nullopt;
  return LowBits{std::min(product.known, c->known), product.value + c->value};
}

}  // namespace headroom::inspect::ptx
