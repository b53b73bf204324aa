#pragma once

#include <cstdint>

namespace headroom::kernels {

/// What a matrix instruction multiplies.
enum class TensorType : std::uint8_t { f16, bf16, tf32 };

/// What a matrix instruction must know at compile time.
template <bool is_bf16, bool a_is_k_major, bool b_is_k_major>
struct Variant {
  static constexpr TensorType type = is_bf16 ? TensorType::bf16 : TensorType::f16;
  static constexpr bool a_k_major = a_is_k_major;
  static constexpr bool b_k_major = b_is_k_major;
};

/// Calls `body` with the Variant that the flags name. Kernels branch so around their inner loop
/// alone, which compiles several times faster than eight whole kernels.
template <bool... known, class Body, class... Rest>
__device__ __forceinline__ void with_variant(const Body& body, bool flag, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    flag ? body(Variant<known..., true>{}) : body(Variant<known..., false>{});
  } else {
    flag ? with_variant<known..., true>(body, rest...)
         : with_variant<known..., false>(body, rest...);
  }
}

}  // namespace headroom::kernels
