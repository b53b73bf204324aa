#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "inspect/launch/kernel_launch.hpp"
#include "inspect/launch/scanner.hpp"

namespace headroom::inspect {

/// One of CUDA's scalar or vector types, in any of its spellings: "unsigned", "uint8_t", "half2".
std::optional<ElementType> element_type_named(std::string_view name);

/// Takes nothing unless a type comes next.
std::optional<ElementType> take_element_type(Scanner& scanner);

std::vector<std::string> element_type_names();

constexpr bool is_unsigned(Number number) {
  return number == Number::u8 || number == Number::u16 || number == Number::u32 ||
         number == Number::u64;
}

/// Of an integer, without its sign.
constexpr int value_bits(Number number) {
  return 8 * size_of(number) - (is_unsigned(number) ? 0 : 1);
}

}  // namespace headroom::inspect
