#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <type_traits>

#include "headroom/error.hpp"

namespace headroom {

/// One number for each axis of a tensor, from a braced list or any container of integers.
class PerAxis {
 public:
  static constexpr int most_axes = 8;

  // Both throw InputError for more than `most_axes` values.
  PerAxis(std::initializer_list<std::int64_t> values) { assign(values); }
  template <class Container>
    requires std::integral<typename Container::value_type>
  PerAxis(const Container& values) {
    assign(values);
  }

  int size() const { return size_; }
  std::int64_t operator[](int axis) const { return values_[axis]; }
  std::int64_t& operator[](int axis) { return values_[axis]; }
  const std::int64_t* begin() const { return values_.data(); }
  const std::int64_t* end() const { return values_.data() + size_; }

 private:
  template <class Container>
  void assign(const Container& values) {
    if (values.size() > most_axes) {
      throw InputError("headroom: a tensor has " + std::to_string(values.size()) +
                       " axes, and the most is " + std::to_string(most_axes) +
                       "; merge axes that stay side by side");
    }
    for (const auto value : values) values_[size_++] = static_cast<std::int64_t>(value);
  }

  std::array<std::int64_t, most_axes> values_{};
  int size_ = 0;
};

/// The strides of a tensor with no gaps, whose last axis is the fastest.
inline PerAxis packed_strides(PerAxis sizes) {
  std::uint64_t stride = 1;  // Unsigned, so that absurd sizes wrap here and are refused later.
  for (int axis = sizes.size() - 1; axis >= 0; --axis) {
    const auto size = static_cast<std::uint64_t>(sizes[axis]);
    sizes[axis] = static_cast<std::int64_t>(stride);
    stride *= size;
  }
  return sizes;
}

/// A tensor in memory that the caller owns: element (i, j, ...) is
/// `data[i * strides[0] + j * strides[1] + ...]`. A stride may be negative, or zero in an input.
template <class T>
struct TensorView {
  T* data;
  PerAxis sizes;
  PerAxis strides;

  TensorView(T* first, const PerAxis& axis_sizes, const PerAxis& axis_strides)
      : data(first), sizes(axis_sizes), strides(axis_strides) {}
  TensorView(T* first, const PerAxis& axis_sizes)
      : TensorView(first, axis_sizes, packed_strides(axis_sizes)) {}

  template <class Mutable>
    requires std::same_as<const Mutable, T>
  TensorView(const TensorView<Mutable>& other)
      : TensorView(other.data, other.sizes, other.strides) {}
};

/// A tensor whose element type is known only at run time.
struct UntypedTensor {
  const void* data;
  PerAxis sizes;
  PerAxis strides;  ///< In elements.
  int element_bytes;
};

template <class T>
UntypedTensor untyped(const TensorView<T>& view) {
  return {view.data, view.sizes, view.strides, sizeof(T)};
}

/// An element that a permutation can move.
template <class T>
concept Permutable = std::is_trivially_copyable_v<T> && !std::is_const_v<T> && sizeof(T) <= 16;

}  // namespace headroom
