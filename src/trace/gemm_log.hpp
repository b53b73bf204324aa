#pragma once

#include <optional>
#include <string_view>

#include "trace/messages.hpp"

// Built into the injected library too, so it uses nothing but the standard library.
namespace headroom::trace {

/// The product that a message of cuBLASLt's performance trace describes. Absent for any other
/// message, and for one whose sizes do not agree.
std::optional<Gemm> parse_gemm_log(std::string_view message);

/// The bits in an element of a type such as "R_16BF" or "C_32F"; 0 if the name does not say.
int bits_of(std::string_view type);

}  // namespace headroom::trace
