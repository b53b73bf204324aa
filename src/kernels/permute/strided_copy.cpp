#include "kernels/permute/strided_copy.hpp"

#include <cstdlib>

#include "kernels/packet.hpp"

namespace headroom::kernels {
namespace {

/// Starts with the bytes of one element as its only axis.
StridedCopy copy_of_element(const void* input, const void* output, int element_bytes) {
  return {static_cast<const std::byte*>(input),
          static_cast<std::byte*>(const_cast<void*>(output)),
          1,
          1,
          {CopyAxis{element_bytes, 1, 1}}};
}

/// The strides are in elements.
void add_axis(StridedCopy& copy, std::int64_t size, std::int64_t input_stride,
              std::int64_t output_stride) {
  if (size == 1) return;
  CopyAxis axis{size, input_stride * copy.axes[0].size, output_stride * copy.axes[0].size};
  if (output_stride < 0) {
    copy.input += (size - 1) * axis.input_stride;
    copy.output += (size - 1) * axis.output_stride;
    axis = {size, -axis.input_stride, -axis.output_stride};
  }
  int place = copy.rank++;
  for (; copy.axes[place - 1].output_stride > axis.output_stride; --place) {
    copy.axes[place] = copy.axes[place - 1];
  }
  copy.axes[place] = axis;
}

void merge_axes(StridedCopy& copy) {
  int last = 0;
  for (int next = 1; next < copy.rank; ++next) {
    CopyAxis& inner = copy.axes[last];
    const CopyAxis outer = copy.axes[next];
    if (outer.input_stride == inner.size * inner.input_stride &&
        outer.output_stride == inner.size * inner.output_stride) {
      inner.size *= outer.size;
    } else {
      copy.axes[++last] = outer;
    }
  }
  copy.rank = last + 1;
}

/// The first axis is one of bytes, contiguous on both sides.
void widen_words(StridedCopy& copy) {
  std::int64_t bits = packet_bytes | copy.axes[0].size |
                      reinterpret_cast<std::intptr_t>(copy.input) |
                      reinterpret_cast<std::intptr_t>(copy.output);
  for (int i = 1; i < copy.rank; ++i)
    bits |= copy.axes[i].input_stride | copy.axes[i].output_stride;
  const int word = copy.word_bytes = static_cast<int>(bits & -bits);
  if (copy.axes[0].size > word) {
    copy.axes[0] = {copy.axes[0].size / word, word, word};
    return;
  }
  --copy.rank;
  for (int i = 0; i < copy.rank; ++i) copy.axes[i] = copy.axes[i + 1];
}

}  // namespace

StridedCopy as_strided_copy(const UntypedTensor& input, const UntypedTensor& output,
                            const PerAxis& order) {
  StridedCopy copy = copy_of_element(input.data, output.data, input.element_bytes);
  for (int i = order.size() - 1; i >= 0; --i) {
    add_axis(copy, output.sizes[i], input.strides[static_cast<int>(order[i])], output.strides[i]);
  }
  merge_axes(copy);
  widen_words(copy);
  return copy;
}

StridedCopy as_strided_copy(const UntypedMatrix& input, const UntypedMatrix& output, Batch batch) {
  StridedCopy copy = copy_of_element(input.data, output.data, input.element_bytes);
  add_axis(copy, input.rows, input.stride, 1);
  add_axis(copy, input.cols, 1, output.stride);
  add_axis(copy, batch.count, batch.input_stride, batch.output_stride);
  merge_axes(copy);
  widen_words(copy);
  return copy;
}

InputRange input_range(const StridedCopy& copy) {
  InputRange range{copy.input, copy.input + copy.word_bytes};
  for (const CopyAxis& axis : copy) {
    (axis.input_stride < 0 ? range.first : range.end) += (axis.size - 1) * axis.input_stride;
  }
  return range;
}

std::array<int, most_copy_axes> input_order(const StridedCopy& copy) {
  const auto distance = [&](int axis) {  // Zero wraps to the largest.
    return static_cast<std::uint64_t>(std::abs(copy.axes[axis].input_stride)) - 1;
  };
  std::array<int, most_copy_axes> order{};
  for (int axis = 0; axis < copy.rank; ++axis) {
    int place = axis;
    for (; place > 0 && distance(order[place - 1]) > distance(axis); --place) {
      order[place] = order[place - 1];
    }
    order[place] = axis;
  }
  return order;
}

}  // namespace headroom::kernels
