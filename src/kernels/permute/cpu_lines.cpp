#include "kernels/permute/cpu_lines.hpp"

#include <array>
#include <bit>
#include <cstring>

namespace headroom::kernels {
namespace {

/// An element is one `piece`, or two that overlap, or with no piece of any size.
template <int piece, bool twice>
void copy_line(const std::byte* from, std::byte* to, std::int64_t count, const CopyAxis& line,
               std::int64_t bytes) {
  const auto [size, input_stride, output_stride] = line;
#pragma GCC unroll 4
  for (std::int64_t i = 0; i < count; ++i) {
    const std::byte* source = from + i * input_stride;
    std::byte* target = to + i * output_stride;
    std::memcpy(target, source, piece > 0 ? piece : bytes);
    if constexpr (twice) std::memcpy(target + bytes - piece, source + bytes - piece, piece);
  }
}

template <bool twice>
constexpr std::array<CopyLine, 7> by_piece{
    copy_line<1, twice>,  copy_line<2, twice>,  copy_line<4, twice>, copy_line<8, twice>,
    copy_line<16, twice>, copy_line<32, twice>, copy_line<64, twice>};

}  // namespace

CopyLine line_copier(std::int64_t element_bytes) {
  const auto bytes = static_cast<std::size_t>(element_bytes);
  const std::size_t log = std::bit_width(bytes) - 1;
  if (log >= by_piece<false>.size()) return copy_line<0, false>;
  return std::has_single_bit(bytes) ? by_piece<false>[log] : by_piece<true>[log];
}

}  // namespace headroom::kernels
