#include "backends/cuda/verify.hpp"

#include <algorithm>
#include <cmath>

#include "backends/cuda/device_code/reference.hpp"

namespace headroom::cuda {
namespace {

constexpr std::uint64_t projection_seed = 0xc3;

Array zeroed_doubles(std::int64_t count, cudaStream_t stream) {
  return filled_array(DType::f64, count, Fill::zeros, 0, stream);
}

/// The largest relative error of one rounding. Inputs may be truncated to tf32, not rounded.
double roundoff(DType type) {
  switch (type) {
    case DType::bf16:
      return 0x1p-8;
    case DType::tf32:
      return 0x1p-10;
    case DType::f16:
      return 0x1p-11;
    case DType::f64:
      return 0x1p-53;
    default:
      return 0x1p-24;
  }
}

Array exact_product(const StridedMatrix& a, const Array& x, cudaStream_t stream) {
  Array y = zeroed_doubles(a.members() * a.rows, stream);
  add_product(y.data<double>(), a, x.elements(), stream);
  return y;
}

/// For sums of `terms` products.
Tolerance dot_product_tolerance(DType type, DType accumulate, std::int64_t terms) {
  const auto count = static_cast<double>(terms);
  // Rounding to nearest errs like a random walk, with one step for each addition.
  double additions = count;
  double drift = 0;
  if (type != DType::f32 && type != DType::f64) {
    // A tensor core adds eight terms or more at once, and truncates, so that its errors add up.
    additions = std::ceil(count / 8);
    drift = additions * roundoff(DType::f32);
  }
  const double relative =
      2 * roundoff(type) + 2 * std::sqrt(additions) * roundoff(accumulate) + drift;
  // Whatever the bound allows, an answer further off than this is no use.
  constexpr double loosest = 0.1;
  return {.relative = std::min(relative, loosest), .typical = std::sqrt(count) / 3};
}

Verification compare(const Array& actual, const Array& exact, Tolerance tolerance,
                     cudaStream_t stream) {
  const Array totals = zeroed_doubles(sizeof(Differences) / sizeof(double), stream);
  add_differences(totals.data<Differences>(), actual.elements(), exact.data<double>(), tolerance,
                  stream);
  const auto sums = download<Differences>(totals, stream);
  const double rms = std::sqrt(sums.relative_squared / static_cast<double>(actual.count()));
  return {.passed = sums.outliers == 0 && rms <= tolerance.relative,
          .error = sums.squared == 0 ? 0 : std::sqrt(sums.squared / sums.exact_squared)};
}

}  // namespace

Check vector_product_check(const Array& y, const StridedMatrix& a, const Array& x,
                           cudaStream_t stream) {
  const Array exact = exact_product(a, x, stream);
  const Tolerance tolerance = dot_product_tolerance(y.type(), accumulator_of(y.type()), a.cols);
  return [=] { return compare(y, exact, tolerance, stream); };
}

Check product_check(const Array& c, const StridedMatrix& a, const StridedMatrix& b,
                    DType accumulate, cudaStream_t stream) {
  const Array r = filled_array(DType::f64, b.cols, Fill::random, projection_seed, stream);
  const Array exact_sums = exact_product(a, exact_product(b, r, stream), stream);
  const Array exact_samples = zeroed_doubles(sampled_element_count, stream);
  add_sampled_product(exact_samples.data<double>(), a, b, stream);

  const Tolerance for_element = dot_product_tolerance(c.type(), accumulate, a.cols);
  // In f64 the rounding of the sums themselves counts too.
  const Tolerance for_sum{
      .relative =
          for_element.relative + dot_product_tolerance(DType::f64, DType::f64, b.cols).relative,
      .typical = for_element.typical * std::sqrt(static_cast<double>(b.cols) / 3)};
  const auto product = StridedMatrix::of(c.elements(), a.rows, b.cols, false);
  return [=, keep_alive = c] {
    const Verification sums =
        compare(exact_product(product, r, stream), exact_sums, for_sum, stream);
    if (!sums.passed) return sums;
    const Array samples(DType::f64, sampled_element_count);
    fill_with_samples(samples.data<double>(), c.elements(), stream);
    return compare(samples, exact_samples, for_element, stream);
  };
}

Check permutation_check(const Array& output, const Permutation& permutation, Fill fill,
                        std::uint64_t seed, cudaStream_t stream) {
  return [=] {
    const Array total = zeroed_doubles(1, stream);
    add_misplaced(total.data<double>(), output.elements(), permutation, fill, seed, stream);
    const auto misplaced = download<double>(total, stream);
    return Verification{misplaced == 0, misplaced / static_cast<double>(output.count())};
  };
}

Check fma_check(const Array& output, const Array& input, const FmaJob& job, cudaStream_t stream) {
  const double scale = std::pow(job.scale, job.steps);
  const double offset = job.offset * (1 - scale) / (1 - job.scale);
  const Array exact(DType::f64, input.count());
  fill_with_affine(exact.data<double>(), input.elements(), scale, offset, stream);
  const Tolerance tolerance{.relative = roundoff(output.type()) * (4 + job.steps), .typical = 1};
  return [=] { return compare(output, exact, tolerance, stream); };
}

}  // namespace headroom::cuda
