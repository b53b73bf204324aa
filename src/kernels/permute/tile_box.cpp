#include "kernels/permute/tile_box.hpp"

#include <algorithm>

#include "kernels/integer_math.hpp"

namespace headroom::kernels {
namespace {

/// The length, near `most`, of equal tiles that cover `size` with little overlap. They start on
/// multiples of `alignment` bytes where that wastes little, and of `least_alignment` in any case.
int even_cut(std::int64_t size, std::int64_t most, std::int64_t stride, int alignment,
             int least_alignment) {
  for (;; alignment /= 2) {
    const int unit = std::max(1, alignment / alignment_of(stride));
    if (unit > most) continue;
    const std::int64_t tiles = ceil_div(size, most / unit * unit);
    const std::int64_t length = std::min(size, round_up(ceil_div(size, tiles), unit));
    const bool wastes = tiles * length > size + size / 32 || length < most - most / 4;
    if (alignment <= least_alignment || unit == 1 || !wastes) return static_cast<int>(length);
  }
}

void resize(TileBox& box, int axis, std::int64_t size) {
  box.bytes = box.bytes / box.sizes[axis] * static_cast<int>(size);
  box.sizes[axis] = static_cast<int>(size);
}

void grow_rows(const StridedCopy& copy, TileBox& box, const BoxRequest& request) {
  const auto order = input_order(copy);
  for (int i = 0; i < copy.rank; ++i) {
    const CopyAxis& axis = copy.axes[order[i]];
    auto bits = reinterpret_cast<std::intptr_t>(copy.input);
    for (int outer = i + 1; outer < copy.rank; ++outer)
      bits |= copy.axes[order[outer]].input_stride;
    const int alignment = alignment_of(bits);
    // Rows of small words leave room for their skew, so that they still fill whole warps.
    const int skew = 4 - std::min(4, alignment);
    const int wanted = std::max(1, (request.row_bytes - skew) / box.bytes);
    if (axis.size <= wanted + wanted / 4) {
      resize(box, order[i], axis.size);
      continue;
    }
    return resize(box, order[i],
                  even_cut(axis.size, wanted, axis.input_stride, alignment,
                           std::min(alignment, request.unit_bytes)));
  }
}

}  // namespace

int output_alignment(const StridedCopy& copy, int first) {
  auto bits = reinterpret_cast<std::intptr_t>(copy.output);
  for (int i = first; i < copy.rank; ++i) bits |= copy.axes[i].output_stride;
  return alignment_of(bits);
}

std::int64_t tiles_along(const StridedCopy& copy, const TileBox& box, int axis) {
  const int halo = axis == box.run_rank - 1 ? box.halo : 0;
  return ceil_div(copy.axes[axis].size - halo, box.sizes[axis] - halo);
}

TileBox cut_box(const StridedCopy& copy, const BoxRequest& request) {
  TileBox box{.bytes = copy.word_bytes};
  box.sizes.fill(1);
  grow_rows(copy, box, request);

  std::int64_t run_bytes = copy.word_bytes;
  for (int i = 0; i < copy.rank; ++i) {
    const CopyAxis& axis = copy.axes[i];
    const int room = std::max(box.sizes[i], request.tile_bytes / (box.bytes / box.sizes[i]));
    const bool extends_run = box.run_rank == i && axis.output_stride == run_bytes;
    box.run_rank += extends_run ? 1 : 0;
    if (axis.size <= room + room / 16) {
      resize(box, i, axis.size);
      run_bytes *= axis.size;
      continue;
    }
    const int alignment = output_alignment(copy, i + 1);
    if (request.allows_halo && extends_run && alignment < request.unit_bytes) {
      const auto halo = static_cast<int>(ceil_div(request.unit_bytes - copy.word_bytes, run_bytes));
      box.halo = room >= 3 * halo ? halo : 0;
    }
    // Without a halo, cuts between sectors gain nothing unless the runs start on them.
    const int unit = box.halo > 0 ? request.unit_bytes : alignment;
    const int least = std::min(
        unit, room * run_bytes >= 256 && run_bytes > 8 && box.halo > 0 ? 1 : request.unit_bytes);
    resize(box, i,
           box.halo +
               even_cut(axis.size - box.halo, room - box.halo, axis.output_stride, unit, least));
    if (box.sizes[i] == axis.size) box.halo = 0;
    break;
  }
  return box;
}

}  // namespace headroom::kernels
