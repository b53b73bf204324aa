// Transposes a matrix in registers. Highway includes this once for each SIMD target.
#if defined(HEADROOM_CPU_SQUARES) == defined(HWY_TARGET_TOGGLE)
#ifdef HEADROOM_CPU_SQUARES
#undef HEADROOM_CPU_SQUARES
#else
#define HEADROOM_CPU_SQUARES
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace headroom::kernels::HWY_NAMESPACE {
#if HWY_TARGET != HWY_SCALAR

namespace hn = hwy::HWY_NAMESPACE;

/// Shuffles stay within 16 bytes, so a vector holds a row of each of one or two squares of this
/// side.
template <class T>
constexpr int side = 16 / sizeof(T);

/// The rows that are read at once. More would evict each other from L1 at a power-of-two stride.
template <class T>
constexpr int band_rows = std::max(8, 2 * side<T>);

/// log2(n) perfect shuffles, which transpose squares of n by n lanes.
template <class D, int n>
HWY_INLINE void shuffle_squares(D d, hn::Vec<D> (&rows)[n]) {
#pragma GCC unroll 4
  for (int width = 1; width < n; width *= 2) {
    hn::Vec<D> shuffled[n];
#pragma GCC unroll 8
    for (int i = 0; i < n / 2; ++i) {
      shuffled[2 * i] = hn::InterleaveLower(d, rows[i], rows[i + n / 2]);
      shuffled[2 * i + 1] = hn::InterleaveUpper(d, rows[i], rows[i + n / 2]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < n; ++i) rows[i] = shuffled[i];
  }
}

/// A row of each square. The squares lie one below the other, so that stores are whole vectors.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_squares(D d, const T* in, std::int64_t stride) {
  if constexpr (hn::MaxLanes(D{}) == side<T>) {
    return hn::LoadU(d, in);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, hn::LoadU(half, in + side<T> * stride), hn::LoadU(half, in));
  }
}

/// Stores each square's `rows`, `step` apart. Each store covers what the one before spoiled.
template <class D, int n, class T>
HWY_INLINE void store_overlapping(D /*d*/, const hn::Vec<D> (&rows)[n], T* out, std::int64_t step) {
  const hn::CappedTag<T, side<T>> square;
#pragma GCC unroll 32
  for (int i = 0; i < n * static_cast<int>(hn::MaxLanes(D{}) / side<T>); ++i, out += step) {
    if constexpr (hn::MaxLanes(D{}) == side<T>) {
      hn::StoreU(rows[i], square, out);
    } else {
      hn::StoreU(i < n ? hn::LowerHalf(square, rows[i % n]) : hn::UpperHalf(square, rows[i % n]),
                 square, out);
    }
  }
}

/// Loads `side` columns, as tall as a vector is long, and stores the first `cols` of them.
template <class D, class T>
HWY_INLINE void turn_columns(D d, const T* in, T* out, std::int64_t in_stride,
                             std::int64_t out_stride, std::int64_t cols = side<T>) {
  hn::Vec<D> rows[side<T>];
#pragma GCC unroll 16
  for (int i = 0; i < side<T>; ++i, in += in_stride) rows[i] = load_squares(d, in, in_stride);
  shuffle_squares(d, rows);
#pragma GCC unroll 16
  for (int i = 0; i < side<T>; ++i, out += out_stride) {
    if (i < cols) hn::StoreU(rows[i], d, out);
  }
}

/// A band of rows, one cache line wide. Inlined, its addresses would compete with the caller's for
/// registers, and spill.
template <class D, class T>
HWY_NOINLINE void turn_line(D d, const T* in, T* out, std::int64_t in_stride,
                            std::int64_t out_stride) {
  for (int row = 0; row < band_rows<T>; row += hn::MaxLanes(d)) {
    for (int col = 0; col < 4 * side<T>; col += side<T>) {
      turn_columns(d, in + row * in_stride + col, out + col * out_stride + row, in_stride,
                   out_stride);
    }
  }
}

/// As many rows as `vectors` are long, across at least `side` columns.
template <int vectors, class D, class T>
HWY_NOINLINE void turn_band(D d, const T* in, T* out, std::int64_t cols, std::int64_t in_stride,
                            std::int64_t out_stride) {
  constexpr std::int64_t lanes = hn::MaxLanes(D{});
  for (const T* last = in + cols - side<T>;; in += side<T>, out += side<T> * out_stride) {
    if (HWY_UNLIKELY(in > last)) {
      if (in == last + side<T>) return;
      out -= (in - last) * out_stride;
      in = last;
    }
#pragma GCC unroll 2
    for (int i = 0; i < vectors; ++i) {
      turn_columns(d, in + i * lanes * in_stride, out + i * lanes, in_stride, out_stride);
    }
  }
}

// The three ways to turn a matrix take its input's sizes, and strides in elements. A ragged edge is
// covered by a last step that overlaps the one before.

/// At least a vector of rows, and `side` columns.
template <class D, class T>
HWY_NOINLINE void turn_wide(D d, const T* in, T* out, std::int64_t rows, std::int64_t cols,
                            std::int64_t in_stride, std::int64_t out_stride) {
  constexpr std::int64_t lanes = hn::MaxLanes(D{});
  std::int64_t row = 0;
  // At a power-of-two stride, a line of the output is evicted unless it is finished at once.
  if constexpr (sizeof(T) >= 4) {
    for (; out_stride * sizeof(T) % 512 == 0 && row + 2 * lanes <= rows; row += 2 * lanes) {
      turn_band<2>(d, in + row * in_stride, out + row, cols, in_stride, out_stride);
    }
  }
  for (; row + side<T> < rows; row += lanes) {
    row = std::min(row, rows - lanes);
    turn_band<1>(d, in + row * in_stride, out + row, cols, in_stride, out_stride);
  }
  if (row == rows) return;
  row = rows - side<T>;
  turn_band<1>(hn::CappedTag<T, side<T>>{}, in + row * in_stride, out + row, cols, in_stride,
               out_stride);
}

/// For each stride of up to 8, the byte shuffle that zips two rows, and the one that unzips them.
struct Zips {
  std::array<std::array<std::uint8_t, 16>, 9> zip{};
  std::array<std::array<std::uint8_t, 16>, 9> unzip{};

  constexpr Zips() {
    for (int stride = 1; stride <= 8; ++stride) {
      for (int i = 0; i < 2 * stride; ++i) {
        zip[stride][i] = static_cast<std::uint8_t>(i / 2 + i % 2 * stride);
        unzip[stride][zip[stride][i]] = static_cast<std::uint8_t>(i);
      }
    }
  }
};
alignas(16) inline constexpr Zips zips;

/// Two short rows of bytes fit one load. Zipped, they are one row of 16-bit lanes, which halves the
/// work.
template <class D>
HWY_INLINE void turn_zipped_rows(D d, const std::uint8_t* in, std::uint8_t* out,
                                 std::int64_t in_stride, std::int64_t out_stride,
                                 std::int64_t cols) {
  const hn::Repartition<std::uint16_t, D> pairs;
  const auto zip = hn::LoadDup128(d, zips.zip[in_stride].data());
  hn::Vec<decltype(pairs)> rows[8];
#pragma GCC unroll 8
  for (int i = 0; i < 8; ++i, in += 2 * in_stride) {
    rows[i] = hn::BitCast(pairs, hn::TableLookupBytes(load_squares(d, in, in_stride), zip));
  }
  shuffle_squares(pairs, rows);
#pragma GCC unroll 8
  for (int i = 0; i < 8; ++i, out += out_stride) {
    if (i < cols) hn::StoreU(hn::BitCast(d, rows[i]), d, out);
  }
}

/// At least a vector of rows, and fewer than `side` columns. Reads up to 15 bytes past each row.
template <class D, class T>
HWY_NOINLINE void turn_narrow(D d, const T* in, T* out, std::int64_t rows, std::int64_t cols,
                              std::int64_t in_stride, std::int64_t out_stride) {
  constexpr std::int64_t lanes = hn::MaxLanes(D{});
  for (std::int64_t next = 0; next < rows; next += lanes) {
    const T* from = in + std::min(next, rows - lanes) * in_stride;
    T* to = out + std::min(next, rows - lanes);
    if (cols == in_stride && cols <= 3) {
      hn::Vec<D> v0, v1, v2;
      if (cols == 2) {
        hn::LoadInterleaved2(d, from, v0, v1);
      } else {
        hn::LoadInterleaved3(d, from, v0, v1, v2);
        hn::StoreU(v2, d, to + 2 * out_stride);
      }
      hn::StoreU(v0, d, to);
      hn::StoreU(v1, d, to + out_stride);
      continue;
    }
    if constexpr (sizeof(T) == 1) {
      if (cols <= in_stride && in_stride <= 8) {
        turn_zipped_rows(d, from, to, in_stride, out_stride, cols);
        continue;
      }
    }
    turn_columns(d, from, to, in_stride, out_stride, cols);
  }
}

/// Turns up to `n` rows, as lanes of `Lanes`, into an output with no gaps.
template <int n, class D, class Lanes, class T>
HWY_INLINE void turn_few_rows(D d, Lanes as, const T* in, T* out, std::int64_t in_stride,
                              std::int64_t count) {
  hn::Vec<Lanes> rows[n];
#pragma GCC unroll 16
  for (int i = 0; i < n; ++i, in += in_stride) {
    rows[i] = i < count ? hn::BitCast(as, hn::LoadU(d, in)) : hn::Zero(as);
  }
  shuffle_squares(as, rows);
  hn::Vec<D> columns[n];
#pragma GCC unroll 16
  for (int i = 0; i < n; ++i) {
    columns[i] = hn::BitCast(d, rows[i]);
    if constexpr (n < side<T>) {
      columns[i] = hn::TableLookupBytes(columns[i], hn::LoadDup128(d, zips.unzip[count].data()));
    }
  }
  store_overlapping(d, columns, out, count * (side<T> / n));
}

/// Fewer than `side` rows, at least a vector of columns, and an output with no gaps. With more than
/// four rows, it spoils up to 15 bytes past the output.
template <class D, class T>
HWY_NOINLINE void turn_flat(D d, const T* in, T* out, std::int64_t rows, std::int64_t cols,
                            std::int64_t in_stride, std::int64_t /*out_stride*/) {
  constexpr std::int64_t lanes = hn::MaxLanes(D{});
  for (std::int64_t next = 0; next < cols; next += lanes) {
    const T* from = in + std::min(next, cols - lanes);
    T* to = out + std::min(next, cols - lanes) * rows;
    const auto row = [&](int i) HWY_ATTR { return hn::LoadU(d, from + i * in_stride); };
    if (rows == 2) {
      hn::StoreInterleaved2(row(0), row(1), d, to);
    } else if (rows == 3) {
      hn::StoreInterleaved3(row(0), row(1), row(2), d, to);
    } else if constexpr (sizeof(T) < 4) {
      if (rows == 4) {
        hn::StoreInterleaved4(row(0), row(1), row(2), row(3), d, to);
      } else if (rows <= 8) {
        turn_few_rows<8>(d, hn::Repartition<std::uint16_t, D>{}, from, to, in_stride, rows);
      } else {
        turn_few_rows<side<T>>(d, d, from, to, in_stride, rows);
      }
    }
  }
}

#endif
}  // namespace headroom::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
