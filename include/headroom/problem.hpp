#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "headroom/names.hpp"
#include "headroom/units.hpp"

namespace headroom {

enum class DType {
  u8,
  f16,
  bf16,
  tf32,
  f32,
  f64,
  e4m3,
  e5m2,
  i8,
  i32,
  i4,
  e2m1,
  complex_i8,
  complex_f16,
  complex_bf16,
  complex_f32,
  complex_f64,
};
constexpr auto spellings(DType) {
  return std::array{"u8",          "f16",        "bf16",       "tf32",        "f32",
                    "f64",         "e4m3",       "e5m2",       "i8",          "i32",
                    "i4",          "e2m1",       "complex i8", "complex f16", "complex bf16",
                    "complex f32", "complex f64"};
}

constexpr int bits_of(DType type) {
  constexpr std::array bits{8, 16, 16, 32, 32, 64, 8, 8, 8, 32, 4, 4, 16, 32, 32, 64, 128};
  static_assert(bits.size() == spellings(DType{}).size());
  return bits.at(static_cast<std::size_t>(type));
}

/// The bytes that hold one element. Two elements of a 4-bit type share theirs.
constexpr int size_of(DType type) { return (bits_of(type) + 7) / 8; }

constexpr bool is_complex(DType type) { return type >= DType::complex_i8; }

/// `custom` is work known only by its operations and bytes.
enum class Op {
  custom,
  gemv,
  transpose,
  gemm,
  fma,
  copy,
  permute,
  attention,
  causal_attention,
  conv,
  softmax,
  norm
};
constexpr auto spellings(Op) {
  return std::array{"custom",  "gemv",      "transpose",        "gemm", "fma",     "copy",
                    "permute", "attention", "causal-attention", "conv", "softmax", "norm"};
}

/// One letter for each row-major matrix operand: `n` as stored, `t` transposed.
enum class Layout { n, t, nn, nt, tn, tt };
constexpr auto spellings(Layout) { return std::array{"n", "t", "nn", "nt", "tn", "tt"}; }

/// What the inputs hold. Zeros draw less power than random data in [-1, 1]. `wide` is random
/// f32 data whose magnitudes range from 2^-120 to 1.
enum class Fill { random, zeros, wide };
constexpr auto spellings(Fill) { return std::array{"random", "zeros", "wide"}; }

/// gemv, transpose, copy: the stored matrix's rows and columns. gemm: m, n, k.
/// fma: threads, independent chains a thread, FMAs a chain for each element loaded.
/// permute: the input's axes, the slowest first.
/// attention: heads, queries, keys, head size. softmax, norm: rows and columns.
/// conv: input channels, output height and width, output channels, filter height and width.
using Shape = std::vector<std::int64_t>;

inline constexpr std::size_t max_axes = 8;

/// How far apart a matrix's parts lie, in elements. What is absent is packed.
struct Strides {
  std::optional<std::size_t> row{};    ///< The leading dimension.
  std::optional<std::size_t> batch{};  ///< 0 if the whole batch shares one matrix.

  friend auto operator<=>(const Strides&, const Strides&) = default;
};

/// What is computed, apart from who computes it.
struct Problem {
  Op op = Op::custom;
  std::optional<DType> dtype{};
  std::optional<DType> accumulate{};
  std::optional<Layout> layout{};
  Shape shape{};
  Fill fill = Fill::random;
  std::int64_t batch = 1;               ///< How many such problems one call does.
  std::optional<DType> weight_dtype{};  ///< Of a GEMM's B or a GEMV's matrix, if not `dtype`.
  std::optional<DType> output_dtype{};  ///< If not `dtype`.
  std::vector<Strides> strides{};       ///< Of each input and then the output; none if all packed.
  std::vector<int> order{};             ///< permute: output axis i is input axis order[i].

  friend bool operator==(const Problem&, const Problem&) = default;
};

/// The least that a job must do: each input is read once and each output written once.
struct Work {
  Flops flops{};
  Bytes read{};
  Bytes written{};

  constexpr Bytes bytes() const { return read + written; }
};

}  // namespace headroom
