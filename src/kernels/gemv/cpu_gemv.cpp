#include <algorithm>
#include <memory>
#include <vector>

#include "headroom/cpu.hpp"
#include "kernels/checks.hpp"
#include "kernels/cpu_threads.hpp"
#include "kernels/gemv/cpu_block.hpp"
#include "kernels/gemv/cpu_plan.hpp"

namespace headroom::cpu {
namespace {

struct Range {
  std::int64_t first;
  std::int64_t length;
};

Range nth_range(std::int64_t index, std::int64_t length, std::int64_t total) {
  return {index * length, std::min(length, total - index * length)};
}

template <class T>
VectorView<T> part_of(VectorView<T> vector, Range range) {
  return {vector.data + range.first * vector.stride, Length{range.length}, Stride{vector.stride}};
}

template <class T>
Operand<T> part_of(Operand<T> a, Range outputs, Range inputs) {
  const Range rows = a.is_transposed ? inputs : outputs;
  const Range cols = a.is_transposed ? outputs : inputs;
  return {MatrixView(a.stored.data + rows.first * a.stored.stride + cols.first, Rows{rows.length},
                     Cols{cols.length}, Stride{a.stored.stride}),
          a.is_transposed};
}

template <class T>
void multiply(T alpha, const Operand<T>& a, const VectorView<const T>& x, T beta,
              const VectorView<T>& y) {
  constexpr int element_bytes = sizeof(T);
  const int threads = kernels::threads_for(y.length * x.length * element_bytes);
  const kernels::CpuGemvPlan plan =
      kernels::plan_cpu_gemv(y.length, x.length, a.is_transposed, element_bytes, threads);
  const bool sliced = plan.slices > 1;
  const auto partials =
      sliced ? std::make_unique_for_overwrite<T[]>(plan.slices * y.length) : nullptr;

  kernels::parallel_for(plan.blocks * plan.slices, threads, [&](std::int64_t task) {
    const std::int64_t slice = task / plan.blocks;
    const Range outputs = nth_range(task % plan.blocks, plan.block_length, y.length);
    const Range inputs = nth_range(slice, plan.slice_length, x.length);
    kernels::gemv_block(
        sliced ? 1 : alpha, part_of(a, outputs, inputs), part_of(x, inputs), sliced ? 0 : beta,
        part_of(sliced ? VectorView(&partials[slice * y.length], Length{y.length}) : y, outputs));
  });
  if (!sliced) return;

  // To add the slices is to multiply them by ones.
  const Operand<T> sums = transposed(MatrixView(partials.get(), Rows{plan.slices}, Cols{y.length}));
  const T one = 1;
  const VectorView<const T> ones(&one, Length{plan.slices}, Stride{0});
  const int adders = kernels::threads_for(plan.slices * y.length * element_bytes);
  kernels::parallel_for(plan.blocks, adders, [&](std::int64_t block) {
    const Range outputs = nth_range(block, plan.block_length, y.length);
    kernels::gemv_block(alpha, part_of(sums, outputs, {0, plan.slices}), ones, beta,
                        part_of(y, outputs));
  });
}

/// Whether the product is one block and one slice, with contiguous vectors, and would clearly pass
/// `check_gemv`. To check and plan it in full would take several times as long as to compute it.
template <class T>
bool is_small_and_plain(const Operand<T>& a, const VectorView<const T>& x, const VectorView<T>& y) {
  constexpr std::uint64_t most = kernels::cpu_gemv_block_bytes / sizeof(T);
  const auto bits = [](std::int64_t value) { return static_cast<std::uint64_t>(value); };
  const auto at = [](const T* data) { return reinterpret_cast<std::uintptr_t>(data); };
  const auto is_clear_of_y = [&](const T* data, std::uint64_t span) {
    return at(data) + span * sizeof(T) <= at(y.data) ||
           at(y.data) + bits(y.length) * sizeof(T) <= at(data);
  };
  const std::uint64_t rows = bits(a.stored.rows);
  const std::uint64_t cols = bits(a.stored.cols);
  const std::uint64_t stride = bits(a.stored.stride);
  return ((rows - 1) | (cols - 1)) < most && rows * cols <= most && stride - cols < (1U << 30) &&
         x.length == a.cols() && y.length == a.rows() && x.stride == 1 && y.stride == 1 &&
         a.stored.data != nullptr && x.data != nullptr && y.data != nullptr &&
         (at(a.stored.data) | at(x.data) | at(y.data)) % sizeof(T) == 0 &&
         is_clear_of_y(a.stored.data, (rows - 1) * stride + cols) &&
         is_clear_of_y(x.data, bits(x.length));
}

template <class T>
[[gnu::noinline]] void check_and_multiply(T alpha, const Operand<T>& a,
                                          const VectorView<const T>& x, T beta,
                                          const VectorView<T>& y) {
  kernels::check_gemv(a.stored, a.is_transposed, kernels::as_column(x), kernels::as_column(y));
  if (x.length == 0 || y.length == 0) return;
  if (x.stride == 1 || a.is_transposed) return multiply(alpha, a, x, beta, y);

  std::vector<T> packed(x.length);
  for (std::int64_t i = 0; i < x.length; ++i) packed[i] = x.data[i * x.stride];
  multiply(alpha, a, VectorView<const T>(packed.data(), Length{x.length}), beta, y);
}

}  // namespace

template <GemvElement T>
void gemv(std::type_identity_t<T> alpha, std::type_identity_t<Operand<T>> a,
          std::type_identity_t<VectorView<const T>> x, std::type_identity_t<T> beta,
          VectorView<T> y) {
  if (is_small_and_plain(a, x, y)) return kernels::gemv_block(alpha, a, x, beta, y);
  check_and_multiply(alpha, a, x, beta, y);
}

template void gemv<float>(float, Operand<float>, VectorView<const float>, float, VectorView<float>);
template void gemv<double>(double, Operand<double>, VectorView<const double>, double,
                           VectorView<double>);

}  // namespace headroom::cpu
