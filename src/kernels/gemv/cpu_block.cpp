#include "kernels/gemv/cpu_block.hpp"

#include <algorithm>
#include <cstdint>

#include "kernels/cpu_targets.hpp"
#include "kernels/gemv/cpu_plan.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemv/cpu_block.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace headroom::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using std::int64_t;

/// Rows read at once. They come from distant parts of the block, so that each is one long stream
/// for the hardware prefetcher even when rows are short.
constexpr int streams = 4;
/// Rows this short are read many to a vector.
constexpr int most_short_cols = 3;
/// The vectors of A'x's sums that stay in registers, beside a weight for each stream.
constexpr int most_held_vectors = 8;

template <class D>
constexpr auto lanes_of = static_cast<int64_t>(hn::MaxLanes(D{}));

template <class T>
struct Product {
  T alpha;
  const MatrixView<const T>& a;
  const VectorView<const T>& x;
  T beta;
  const VectorView<T>& y;
};

/// A copy that stores through y cannot change, so it stays in registers.
template <class T>
struct Output {
  T alpha;
  T beta;
  T* y;
  int64_t stride;

  explicit Output(const Product<T>& p)
      : alpha(p.alpha), beta(p.beta), y(p.y.data), stride(p.y.stride) {}

  /// Lane i of `sums` belongs to output `first + i * gap`.
  template <class D>
  HWY_INLINE void update(D d, hn::Vec<D> sums, int64_t first, int64_t gap = 1,
                         int64_t count = lanes_of<D>) const {
    T* to = y + first * stride;
    const auto scaled = hn::Mul(hn::Set(d, alpha), sums);
    if (count == lanes_of<D> && (count == 1 || gap * stride == 1)) return store(d, scaled, to);
    const hn::CappedTag<T, 1> one;
    T apart[lanes_of<D>];
    hn::StoreU(scaled, d, apart);
    if (beta == 0) {
#pragma GCC unroll 4
      for (int64_t i = 0; i < count; ++i) to[i * gap * stride] = apart[i];
    } else {
      for (int64_t i = 0; i < count; ++i)
        store(one, hn::LoadU(one, apart + i), to + i * gap * stride);
    }
  }

  template <class D>
  HWY_INLINE void store(D d, hn::Vec<D> scaled, T* to) const {
    hn::StoreU(beta == 0 ? scaled : hn::MulAdd(hn::Set(d, beta), hn::LoadU(d, to), scaled), d, to);
  }
};

/// Calls `groups.add<count>(first, gap)` for groups of rows, `gap` apart, that hold each
/// row once.
template <class Groups>
HWY_INLINE void for_each_group(int64_t rows, bool are_neighbours, Groups& groups) {
  const int64_t whole = rows / streams;
  const int64_t gap = are_neighbours ? 1 : whole;
  for (int64_t i = 0; i < whole; ++i)
    groups.template add<streams>(are_neighbours ? streams * i : i, gap);
  if (rows % streams == 1) groups.template add<1>(rows - 1, 1);
  if (rows % streams == 2) groups.template add<2>(rows - 2, 1);
  if (rows % streams == 3) groups.template add<3>(rows - 3, 1);
}

/// Folds a vector in half until it has 16 bytes or fewer.
template <class D>
HWY_INLINE auto folded(D /*d*/, hn::Vec<D> vector) {
  if constexpr (lanes_of<D> * sizeof(hn::TFromD<D>) <= 16) {
    return vector;
  } else {
    const hn::Half<D> half;
    return folded(half, hn::Add(LowerHalf(half, vector), UpperHalf(half, vector)));
  }
}

/// Lane i of the result is the sum of the lanes of `vectors[i]`. There are as many as lanes.
template <int count, class V>
HWY_INLINE V sums_of_lanes(const V* vectors) {
  if constexpr (count == 1) {
    return vectors[0];
  } else {
    const V low = sums_of_lanes<count / 2>(vectors);
    const V high = sums_of_lanes<count / 2>(vectors + count / 2);
    return hn::Add(ConcatEven(hn::DFromV<V>{}, high, low), ConcatOdd(hn::DFromV<V>{}, high, low));
  }
}

/// Ax, a group of rows at a time. A long row has two totals, so that a lone one is not held up by
/// the latency of its FMAs. A ragged end is the row's last whole vector, with the lanes that were
/// already counted set to zero: nothing outside A is read.
template <class D, bool is_long, class T = hn::TFromD<D>>
struct RowDots {
  static constexpr int64_t lanes = lanes_of<D>;
  using V = hn::Vec<D>;
  const T* a;
  int64_t cols;
  int64_t stride;
  const T* x;
  Output<T> output;

  template <int count>
  HWY_INLINE void add_vector(const T* row, int64_t step, int64_t col, V* totals) const {
    const V weights = hn::LoadU(D{}, x + col);
#pragma GCC unroll 4
    for (int i = 0; i < count; ++i) {
      totals[i] = hn::MulAdd(hn::LoadU(D{}, row + i * step + col), weights, totals[i]);
    }
  }

  template <int count>
  HWY_INLINE void add(int64_t first, int64_t gap) const {
    const D d;
    const T* row = a + first * stride;
    const int64_t step = gap * stride;
    const int64_t last = cols - lanes;
    const auto counted = hn::FirstN(d, static_cast<std::size_t>(-cols & (lanes - 1)));
    V totals[streams] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
    V ends[streams] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
    int64_t col = 0;
    if constexpr (is_long) {
      for (; col + lanes < last; col += 2 * lanes) {
        add_vector<count>(row, step, col, totals);
        add_vector<count>(row, step, col + lanes, ends);
      }
#pragma GCC unroll 4
      for (int i = 0; i < count; ++i) {
        totals[i] = hn::Add(totals[i], ends[i]);
        // Not std::exchange: compiled without AVX, it loses half a vector unless it is inlined.
        ends[i] = hn::Zero(d);
      }
    }
    for (; col < last; col += lanes) add_vector<count>(row, step, col, totals);
    add_vector<count>(row, step, last, ends);

    using Folded = decltype(folded(d, totals[0]));
    constexpr int at_once = lanes_of<hn::DFromV<Folded>>;
    Folded parts[streams];
#pragma GCC unroll 4
    for (int i = 0; i < streams; ++i) {
      parts[i] = i < count ? folded(d, hn::Add(totals[i], hn::IfThenZeroElse(counted, ends[i])))
                           : parts[0];
    }
#pragma GCC unroll 4
    for (int i = 0; i < count; i += at_once) {
      output.update(hn::DFromV<Folded>{}, sums_of_lanes<at_once>(parts + i), first + i * gap, gap,
                    std::min(count - i, at_once));
    }
  }
};

template <class D, bool is_long, class T>
HWY_NOINLINE void dot_rows(const Product<T>& p) {
  // Within the caches it pays more to store neighbouring outputs at once.
  constexpr int64_t cached_elements = (256 << 10) / sizeof(T);
  const RowDots<D, is_long> dots{p.a.data, p.a.cols, p.a.stride, p.x.data, Output(p)};
  for_each_group(p.a.rows, p.a.rows * p.a.stride <= cached_elements, dots);
}

/// The columns of as many rows as there are lanes. Several rows must be contiguous.
template <int cols, class D, class T>
HWY_INLINE void load_columns(D d, const T* row, hn::Vec<D> (&columns)[cols]) {
  if constexpr (cols == 1) columns[0] = hn::LoadU(d, row);
  if constexpr (cols == 2) hn::LoadInterleaved2(d, row, columns[0], columns[1]);
  if constexpr (cols == 3) hn::LoadInterleaved3(d, row, columns[0], columns[1], columns[2]);
}

/// Ax for short rows, from row `first` on, a row to a lane.
template <int cols, class D, class T>
HWY_INLINE void dot_short_rows(D d, const Product<T>& p, int64_t first) {
  const Output output(p);
  const auto [a, rows, unused, stride] = p.a;
  if (lanes_of<D> == 1 || (stride == cols && output.stride == 1)) {
    hn::Vec<D> weights[cols];
#pragma GCC unroll 4
    for (int i = 0; i < cols; ++i) weights[i] = hn::Set(d, p.x.data[i]);
    for (; first + lanes_of<D> <= rows; first += lanes_of<D>) {
      hn::Vec<D> columns[cols];
      load_columns(d, a + first * stride, columns);
      auto sums = hn::Mul(columns[0], weights[0]);
#pragma GCC unroll 4
      for (int i = 1; i < cols; ++i) sums = hn::MulAdd(columns[i], weights[i], sums);
      output.update(d, sums, first);
    }
  }
  if constexpr (lanes_of<D> > 1) dot_short_rows<cols>(hn::CappedTag<T, 1>{}, p, first);
}

/// A'x for short contiguous rows and a contiguous x, a row to a lane. A block of such a matrix is
/// always its whole width, so this may add in an order of its own.
template <int cols, class D, class T>
HWY_INLINE void sum_short_rows(D d, const Product<T>& p) {
  const hn::CappedTag<T, 1> one;
  const int64_t whole = p.a.rows - p.a.rows % lanes_of<D>;
  hn::Vec<D> totals[cols];
#pragma GCC unroll 4
  for (int i = 0; i < cols; ++i) totals[i] = hn::Zero(d);
  for (int64_t row = 0; row < whole; row += lanes_of<D>) {
    hn::Vec<D> columns[cols];
    load_columns(d, p.a.data + row * cols, columns);
#pragma GCC unroll 4
    for (int i = 0; i < cols; ++i)
      totals[i] = hn::MulAdd(columns[i], hn::LoadU(d, p.x.data + row), totals[i]);
  }
  T rest[cols] = {};
  for (int64_t row = whole; row < p.a.rows; ++row) {
#pragma GCC unroll 4
    for (int i = 0; i < cols; ++i) rest[i] += p.a.data[row * cols + i] * p.x.data[row];
  }
  const Output output(p);
#pragma GCC unroll 4
  for (int i = 0; i < cols; ++i) {
    output.update(one, hn::Set(one, hn::GetLane(hn::SumOfLanes(d, totals[i])) + rest[i]), i);
  }
}

template <int cols, class T>
HWY_NOINLINE void multiply_short_rows(const Product<T>& p, bool is_transposed) {
  if constexpr (cols > 1) {
    if (p.a.cols < cols) return multiply_short_rows<cols - 1>(p, is_transposed);
  }
  if (is_transposed) return sum_short_rows<cols>(hn::ScalableTag<T>{}, p);
  dot_short_rows<cols>(hn::ScalableTag<T>{}, p, 0);
}

/// A'x, a group of rows at a time. The last `held` vectors of the sums are in registers, and the
/// very last may overlap the one before it. In a wide block, `sums` has those before them.
template <class D, int held, bool is_wide, class T = hn::TFromD<D>>
struct ColumnSums {
  static constexpr int64_t lanes = lanes_of<D>;
  using V = hn::Vec<D>;
  const T* a;
  int64_t cols;
  int64_t stride;
  const T* x;
  int64_t x_stride;
  int64_t rows_left;
  Output<T> output;
  T* sums;
  bool is_overwritten = output.beta == 0 && output.stride == 1;
  V totals[held] = {};

  int64_t col_of(int i) const { return i + 1 < held ? i * lanes : cols - lanes; }

  // Summing the rows apart from the running total keeps the groups from waiting on each other.
  template <int count>
  static HWY_INLINE V weighted_sum(const T* first, int64_t step, const V (&weights)[count]) {
    V sum = hn::Mul(hn::LoadU(D{}, first), weights[0]);
#pragma GCC unroll 4
    for (int i = 1; i < count; ++i)
      sum = hn::MulAdd(hn::LoadU(D{}, first + i * step), weights[i], sum);
    return sum;
  }

  template <bool is_first, bool ends_in_y, int count>
  HWY_INLINE void add_to_sums(const T* row, int64_t step, const V (&weights)[count]) const {
    const D d;
#pragma GCC unroll 2
    for (int64_t col = 0; col < cols - lanes; col += lanes) {
      // Adding zero turns -0 into 0, as it does in the registers.
      V sum = hn::Add(is_first ? hn::Zero(d) : hn::Load(d, sums + col),
                      weighted_sum(row + col, step, weights));
      if constexpr (ends_in_y) sum = hn::Mul(hn::Set(d, output.alpha), sum);
      hn::StoreU(sum, d, (ends_in_y ? output.y : sums) + col);
    }
  }

  template <int count>
  HWY_INLINE void add(int64_t first, int64_t gap) {
    const D d;
    const T* row = a + first * stride;
    const int64_t step = gap * stride;
    V weights[count];
#pragma GCC unroll 4
    for (int i = 0; i < count; ++i) weights[i] = hn::Set(d, x[(first + i * gap) * x_stride]);
    if constexpr (is_wide) {
      rows_left -= count;
      const bool ends_in_y = rows_left == 0 && is_overwritten;
      if (first == 0) {
        ends_in_y ? add_to_sums<true, true>(row, step, weights)
                  : add_to_sums<true, false>(row, step, weights);
      } else {
        ends_in_y ? add_to_sums<false, true>(row, step, weights)
                  : add_to_sums<false, false>(row, step, weights);
      }
    }
#pragma GCC unroll 8
    for (int i = 0; i < held; ++i)
      totals[i] = hn::Add(totals[i], weighted_sum(row + col_of(i), step, weights));
  }
};

template <class D, int held, bool is_wide, class T>
HWY_NOINLINE void sum_columns(const Product<T>& p) {
  constexpr int64_t lanes = lanes_of<D>;
  const D d;
  HWY_ALIGN T sums[is_wide ? cpu_gemv_block_bytes / sizeof(T) : 1];
  const int64_t cols = p.a.cols;
  const Output output(p);
  ColumnSums<D, held, is_wide> groups{p.a.data,   cols,     p.a.stride, p.x.data,
                                      p.x.stride, p.a.rows, output,     sums};
  for_each_group(p.a.rows, false, groups);

  const int64_t ragged = cols & (lanes - 1);
  if (is_wide && !groups.is_overwritten) {
    for (int64_t col = 0; col < cols - lanes; col += lanes)
      output.update(d, hn::Load(d, sums + col), col);
  }
#pragma GCC unroll 8
  for (int i = 0; i + 1 < held; ++i) output.update(d, groups.totals[i], i * lanes);
  if (ragged == 0 || groups.is_overwritten)
    return output.update(d, groups.totals[held - 1], cols - lanes);
  // The lanes that overlap have been updated already.
  const hn::CappedTag<T, 1> one;
  T end[lanes];
  hn::StoreU(groups.totals[held - 1], d, end);
  for (int64_t i = lanes - ragged; i < lanes; ++i)
    output.update(one, hn::LoadU(one, end + i), cols - lanes + i);
}

/// Holds as many vectors as a row has.
template <class D, int most, int held = 1, class T>
HWY_INLINE void sum_narrow_columns(const Product<T>& p) {
  if constexpr (held < most) {
    if (p.a.cols > held * lanes_of<D>) return sum_narrow_columns<D, most, held + 1>(p);
  }
  sum_columns<D, held, false>(p);
}

/// Uses the widest vector that fits in a row.
template <class D, class T>
HWY_INLINE void multiply_by_vectors(const Product<T>& p, bool is_transposed) {
  constexpr int64_t lanes = lanes_of<D>;
  constexpr bool is_widest = lanes == lanes_of<hn::ScalableTag<T>>;
  if constexpr (lanes > 1) {
    if (p.a.cols < lanes) return multiply_by_vectors<hn::CappedTag<T, lanes / 2>>(p, is_transposed);
  }
  if constexpr (is_widest) {
    if (p.a.cols > most_held_vectors * lanes) {
      return is_transposed ? sum_columns<D, 1, true>(p) : dot_rows<D, true>(p);
    }
  }
  if (is_transposed) return sum_narrow_columns<D, is_widest ? most_held_vectors : 2>(p);
  if constexpr (is_widest || lanes > most_short_cols) dot_rows<D, false>(p);
}

template <class T>
HWY_INLINE void multiply(const Product<T>& p, bool is_transposed) {
  constexpr int64_t rows_that_repay_sums_of_lanes = 32;
  if (p.a.cols <= most_short_cols &&
      (!is_transposed ||
       (p.a.rows >= rows_that_repay_sums_of_lanes && p.a.stride == p.a.cols && p.x.stride == 1))) {
    return multiply_short_rows<most_short_cols>(p, is_transposed);
  }
  multiply_by_vectors<hn::ScalableTag<T>>(p, is_transposed);
}

// Highway dispatches to plain functions only.
void gemv_f32(float alpha, const Operand<float>& a, const VectorView<const float>& x, float beta,
              const VectorView<float>& y) {
  multiply<float>({alpha, a.stored, x, beta, y}, a.is_transposed);
}
void gemv_f64(double alpha, const Operand<double>& a, const VectorView<const double>& x,
              double beta, const VectorView<double>& y) {
  multiply<double>({alpha, a.stored, x, beta, y}, a.is_transposed);
}

}  // namespace
}  // namespace headroom::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headroom::kernels {

HWY_EXPORT(gemv_f32);
HWY_EXPORT(gemv_f64);

void gemv_block(float alpha, const Operand<float>& a, const VectorView<const float>& x, float beta,
                const VectorView<float>& y) {
  HWY_DYNAMIC_DISPATCH(gemv_f32)(alpha, a, x, beta, y);
}
void gemv_block(double alpha, const Operand<double>& a, const VectorView<const double>& x,
                double beta, const VectorView<double>& y) {
  HWY_DYNAMIC_DISPATCH(gemv_f64)(alpha, a, x, beta, y);
}

}  // namespace headroom::kernels
#endif
