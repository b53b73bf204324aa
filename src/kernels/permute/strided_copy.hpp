#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "headroom/tensor_view.hpp"
#include "headroom/views.hpp"

// Every permutation and transpose, on the GPU and on the CPU, is first reduced to this.
namespace headroom::kernels {

struct CopyAxis {
  std::int64_t size = 1;
  std::int64_t input_stride = 0;  ///< In bytes.
  std::int64_t output_stride = 0;

  friend bool operator==(const CopyAxis&, const CopyAxis&) = default;
};

/// An element that is not one word adds an axis of its own.
inline constexpr int most_copy_axes = PerAxis::most_axes + 1;

/// A copy of words, with the fewest axes that describe it. The output's strides are positive and
/// ascending. With no axes, it copies one word.
struct StridedCopy {
  const std::byte* input = nullptr;
  std::byte* output = nullptr;
  int word_bytes = 1;  ///< The widest power of two, up to 16, that the addresses allow.
  int rank = 0;
  std::array<CopyAxis, most_copy_axes> axes{};

  const CopyAxis* begin() const { return axes.data(); }
  const CopyAxis* end() const { return axes.data() + rank; }

  std::int64_t words() const {
    std::int64_t count = 1;
    for (const CopyAxis& axis : *this) count *= axis.size;
    return count;
  }
};

// Both take arguments that have been checked, and are not empty.
StridedCopy as_strided_copy(const UntypedTensor& input, const UntypedTensor& output,
                            const PerAxis& order);
StridedCopy as_strided_copy(const UntypedMatrix& input, const UntypedMatrix& output, Batch batch);

/// The input lies from `first` up to `end`.
struct InputRange {
  const std::byte* first;
  const std::byte* end;
};
InputRange input_range(const StridedCopy& copy);

/// Calls `move` with parts of `copy` that are small enough for 32-bit indices.
template <class Move>
void for_each_part(const StridedCopy& copy, const Move& move) {
  constexpr std::int64_t most_words = (std::int64_t{1} << 31) - (1 << 20);
  if (copy.words() <= most_words) return move(copy);
  const auto longest = std::ranges::max_element(copy, {}, &CopyAxis::size) - copy.begin();
  const CopyAxis axis = copy.axes[longest];
  // Halves that are a round length apart keep the alignment of the whole.
  const std::int64_t half = axis.size < 1024 ? axis.size / 2 : axis.size / 256 * 128;
  StridedCopy part = copy;
  part.axes[longest].size = half;
  for_each_part(part, move);
  part.input += half * axis.input_stride;
  part.output += half * axis.output_stride;
  part.axes[longest].size = axis.size - half;
  for_each_part(part, move);
}

/// The axes from the input's fastest to its slowest. Those that repeat the input come last.
std::array<int, most_copy_axes> input_order(const StridedCopy& copy);

}  // namespace headroom::kernels
