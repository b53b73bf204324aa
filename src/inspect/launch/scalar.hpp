#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "inspect/launch/kernel_launch.hpp"

// C's arithmetic, except that every integer has 64 bits and a sign. Whatever C leaves undefined
// throws InputError.
namespace headroom::inspect {

struct Scalar {
  /// The type that C would give it, in the order of promotion. A struct's layout depends on it.
  enum class Type { int32, int64, float32, float64 };

  Type type = Type::int32;
  std::int64_t integer = 0;
  double real = 0;

  bool is_real() const { return type >= Type::float32; }
  double as_real() const { return is_real() ? real : static_cast<double>(integer); }
  bool is_true() const { return as_real() != 0; }
};

Scalar integer_scalar(std::int64_t value);
Scalar parse_literal(std::string_view text);  ///< "12", "0xFFu", "1'000", "2.0f", "1e-3".
std::string text_of(const Scalar& value);

/// `value` in the type that it and `other` have in common.
Scalar promoted(Scalar value, const Scalar& other);
Scalar cast_to(const ElementType& type, const Scalar& value);

/// Any binary operator but `&&` and `||`. A power is "**", and an exclusive or "xor".
Scalar apply_operator(std::string_view sign, Scalar left, Scalar right);

}  // namespace headroom::inspect
