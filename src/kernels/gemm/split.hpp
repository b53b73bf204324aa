#pragma once

#include <algorithm>
#include <cstdint>

// The rules by which an f32 product goes to the tensor cores. The kernels follow them, and so does
// the model that the tests run on the CPU. docs/gemm-design.md derives the error bound.
//
// Each row of op(A) and column of op(B), a "vector" here, is scaled by a power of four. An element
// x then becomes two 11-bit parts, high = round(x) and low = round((x - high) 2^11), and a product
// is high high + (high low + low high) 2^-11.
namespace headroom::kernels {

inline constexpr float low_part_scale = 0x1p11F;
/// With fewer terms, splitting would take up more than f32's own bound on the error.
inline constexpr int least_split_k = 64;
/// Keeps TMA's coordinates in the parts under 2^31.
inline constexpr int most_split_k = 1 << 28;

/// In order of speed.
enum class SplitMethod : int {
  f16,
  tf32,  ///< The same 11 bits with f32's range, at half the rate.
  none,  ///< An infinity, a NaN or a range that no scale can hold: the direct kernel multiplies.
};

/// Stands for the exponent of a vector of zeros, which suits any method.
inline constexpr int no_exponent = 1000;

/// The smallest and largest magnitudes of some elements, as their bits. Zeros are left out.
struct alignas(8) Magnitudes {
  std::uint32_t least_less_one = ~0U;  ///< A zero wraps around, and so never wins.
  std::uint32_t most = 0;

  constexpr void add(std::uint32_t bits) {
    bits &= 0x7fffffff;
    add({bits - 1, bits});
  }
  constexpr void add(Magnitudes other) {
    least_less_one = std::min(least_less_one, other.least_less_one);
    most = std::max(most, other.most);
  }
};

/// floor(log2(x)) of a magnitude above zero, subnormal or not.
constexpr int exponent_of(std::uint32_t bits) {
  if (bits >> 23 != 0) return static_cast<int>(bits >> 23) - 127;
  int exponent = -150;
  for (; bits != 0; bits >>= 1) ++exponent;
  return exponent;
}

/// The even shift that takes the exponent of `most` to `top`, or one less. It is even so that two
/// equal factors can undo the shifts of A and B, with no overflow on the way.
constexpr int shift_to(std::uint32_t most, int top) {
  return most == 0 ? 0 : std::clamp(top - exponent_of(most), -126, 126) & ~1;
}

/// From a sample of the vector, with room for elements 16 times as large.
constexpr int guessed_shift(std::uint32_t most_in_sample) { return shift_to(most_in_sample, 11); }

constexpr int floor_log2(int value) {
  int log = 0;
  while ((value >>= 1) > 0) ++log;
  return log;
}

/// As high as the parts can go: f16's own limit or, for tf32, where a sum of k products is finite.
constexpr int exact_shift(std::uint32_t most, SplitMethod method, int k) {
  return shift_to(most, method == SplitMethod::f16 ? 14 : (126 - floor_log2(k - 1)) / 2 - 1);
}

/// The exponent of an operand's smallest element after each way of scaling, or `-no_exponent` if
/// that way will not do.
struct LowestExponents {
  int guessed = no_exponent;
  int f16 = no_exponent;
  int tf32 = no_exponent;

  /// Of one vector.
  static constexpr LowestExponents of(Magnitudes range, int guess, int k) {
    constexpr std::int64_t largest_f16 = 0x477fe000;
    if (range.most == 0) return {};
    if (range.most >= 0x7f800000) return {-no_exponent, -no_exponent, -no_exponent};
    const int least = exponent_of(range.least_less_one + 1);
    const bool overflows = range.most + guess * (std::int64_t{1} << 23) > largest_f16;
    // A sample of zeros says nothing, and may leave even the largest element short of bits.
    const bool is_low = exponent_of(range.most) + guess < 10 && least + guess < -14;
    return {overflows || is_low ? -no_exponent : least + guess,
            least + exact_shift(range.most, SplitMethod::f16, k),
            least + exact_shift(range.most, SplitMethod::tf32, k)};
  }
};

/// Under 2^-14 the parts lose a bit for each binade. Half of the bound, k 2^-24, can go on that.
constexpr bool f16_can_hold(int a_lowest, int b_lowest, int k) {
  const int bits_lost = std::max(0, -14 - a_lowest) + std::max(0, -14 - b_lowest);
  return bits_lost <= std::min(8, floor_log2(k) - 5);
}

/// The parts must be normal, and a product that underflows must lose under a quarter of the bound.
constexpr bool tf32_can_hold(int a_lowest, int b_lowest, int k) {
  return std::min(a_lowest, b_lowest) >= -114 &&
         a_lowest + b_lowest >= -122 - std::min(16, floor_log2(k));
}

struct SplitChoice {
  SplitMethod method;
  bool keeps_guess;  ///< The parts that were made with the guessed shifts will do.
};

constexpr SplitChoice choose_split(const LowestExponents& a, const LowestExponents& b, int k) {
  if (f16_can_hold(a.guessed, b.guessed, k)) return {SplitMethod::f16, true};
  if (f16_can_hold(a.f16, b.f16, k)) return {SplitMethod::f16, false};
  return {tf32_can_hold(a.tf32, b.tf32, k) ? SplitMethod::tf32 : SplitMethod::none, false};
}

/// Tensor cores truncate their sums, which drifts. So the sums of the high parts move to ordinary
/// additions after this many stages: seldom, to save power, but often enough to stay more accurate
/// than f32 additions over the `k` terms that one block sums.
constexpr int stages_per_promotion(std::int64_t k) {
  return k < 256 ? 1 : k < 1024 ? 2 : k < 4096 ? 4 : 8;
}

}  // namespace headroom::kernels
