#include <algorithm>
#include <cmath>

#include "kernels/cuda/gemm_reference.hpp"
#include "kernels/cuda_error.hpp"
#include "kernels/integer_math.hpp"

namespace headroom::test {
namespace {

using kernels::GemmCall;
using kernels::GemmInput;
using kernels::GemmMatrix;
using kernels::GemmType;

constexpr int threads = 256;

unsigned blocks_for(std::int64_t elements) {
  return static_cast<unsigned>(
      std::clamp<std::int64_t>(kernels::ceil_div(elements, threads), 1, 8192));
}

__device__ std::int64_t first_index() { return blockIdx.x * threads + threadIdx.x; }

__device__ float rounded(float value, GemmType type) {
  if (type == GemmType::f32) return value;
  return type == GemmType::f16 ? __half2float(value) : __bfloat162float(value);
}

struct Place {
  std::int64_t member;
  std::int64_t row;
  std::int64_t col;
};

__device__ float value_at(const GemmMatrix& matrix, Place p) {
  if (matrix.type == GemmType::f32) return *matrix.at<float>(p.member, p.row, p.col);
  if (matrix.type == GemmType::f16) return *matrix.at<__half>(p.member, p.row, p.col);
  return *matrix.at<__nv_bfloat16>(p.member, p.row, p.col);
}

__device__ float value_at(const GemmInput& input, std::int64_t member, std::int64_t vector,
                          std::int64_t k) {
  return value_at(input, input.k_major ? Place{member, vector, k} : Place{member, k, vector});
}

__global__ void fill_matrix(GemmInput matrix, std::int64_t members, DataSource data, Role role,
                            bool nans) {
  const std::int64_t size = matrix.rows * matrix.cols;
  for (std::int64_t i = first_index(); i < members * size; i += gridDim.x * threads) {
    const auto [member, row, col] = Place{i / size, i % size / matrix.cols, i % matrix.cols};
    const float value = nans             ? NAN
                        : matrix.k_major ? data.at(role, member, row, col)
                                         : data.at(role, member, col, row);
    if (matrix.type == GemmType::f32) *matrix.at<float>(member, row, col) = value;
    if (matrix.type == GemmType::f16) *matrix.at<__half>(member, row, col) = value;
    if (matrix.type == GemmType::bf16) *matrix.at<__nv_bfloat16>(member, row, col) = value;
  }
}

struct Dot {
  double exact = 0;
  double magnitude = 0;
  float by_fmas = 0;

  __device__ Dot(const GemmCall& call, Place p) {
    for (std::int64_t k = 0; call.c.alpha != 0 && k < call.a.depth(); ++k) {
      const float a = value_at(call.a, p.member, p.row, k);
      const float b = value_at(call.b, p.member, p.col, k);
      exact += double{a} * b;
      magnitude += fabs(double{a} * b);
      by_fmas = fmaf(a, b, by_fmas);
    }
  }
};

__device__ bool is_right(const GemmCall& call, Place p) {
  const kernels::GemmOutput& c = call.c;
  const Dot dot(call, p);
  const double old =
      c.beta * double{rounded(DataSource{}.at(Role::c, p.member, p.row, p.col), c.type)};
  const double bias =
      c.bias == nullptr ? 0 : rounded(DataSource{}.at(Role::bias, 0, 0, p.col), c.type);
  const double exact = c.alpha * dot.exact + old + bias;
  const double got = value_at(c, p);
  if (!isfinite(exact)) return isnan(exact) ? isnan(got) : got == exact;

  const double magnitude = fabs(c.alpha * dot.magnitude) + fabs(old) + fabs(bias);
  if (call.a.type == GemmType::f32) {
    const int more_roundings = c.alpha == 1 && c.beta == 0 && c.bias == nullptr ? 0 : 3;
    return fabs(got - exact) <= f32_error_bound(call.a.depth() + more_roundings, magnitude);
  }
  // One rounding to C's type, and a little for f32 sums that tensor cores truncate.
  const double rounding = c.type == GemmType::bf16  ? 0x1p-8 * fabs(exact)
                          : c.type == GemmType::f16 ? 0x1p-11 * fabs(exact) + 0x1p-25
                                                    : 0;
  return fabs(got - exact) <= rounding + 1e-5 * magnitude;
}

struct Tally {
  unsigned long long wrong;
  double squared_error;
  double squared_error_of_fmas;
};

__device__ Tally tally;

/// The members of C lie one after the other.
__global__ void count_wrong(GemmCall call, std::int64_t span) {
  const GemmMatrix& c = call.c;
  for (std::int64_t i = first_index(); i < span; i += gridDim.x * threads) {
    const std::int64_t member = call.batch > 1 ? i / c.batch_stride : 0;
    const std::int64_t rest = i - member * c.batch_stride;
    const Place p{member, rest / c.stride, rest % c.stride};
    const bool is_poison = c.type == GemmType::f32 ? *c.at<std::int32_t>(0, 0, i) == -1
                                                   : *c.at<std::int16_t>(0, 0, i) == -1;
    if (p.row < c.rows && p.col < c.cols ? !is_right(call, p) : !is_poison)
      atomicAdd(&tally.wrong, 1);
  }
}

__global__ void add_errors(GemmCall call) {
  for (std::int64_t i = first_index(); i < call.c.rows * call.c.cols; i += gridDim.x * threads) {
    const Place p{0, i / call.c.cols, i % call.c.cols};
    const Dot dot(call, p);
    const double error = value_at(call.c, p) - dot.exact;
    atomicAdd(&tally.squared_error, error * error);
    atomicAdd(&tally.squared_error_of_fmas, (dot.by_fmas - dot.exact) * (dot.by_fmas - dot.exact));
  }
}

template <class Launch>
Tally tally_of(Launch launch) {
  Tally result{};
  kernels::check_cuda(cudaMemcpyToSymbol(tally, &result, sizeof(result)), "clear a tally");
  launch();
  kernels::check_cuda(cudaGetLastError(), "check a product");
  kernels::check_cuda(cudaMemcpyFromSymbol(&result, tally, sizeof(result)), "read a tally");
  return result;
}

void fill(const GemmInput& matrix, std::int64_t batch, DataSource data, Role role,
          bool nans = false) {
  const std::int64_t members = matrix.batch_stride == 0 ? 1 : batch;
  fill_matrix<<<blocks_for(members * matrix.rows * matrix.cols), threads>>>(matrix, members, data,
                                                                            role, nans);
  kernels::check_cuda(cudaGetLastError(), "fill a matrix");
}

}  // namespace

void fill_operands(const GemmCall& call, const DataSource& data) {
  fill(call.a, call.batch, data, Role::a);
  fill(call.b, call.batch, data, Role::b);
  if (call.c.bias != nullptr) {
    fill({{const_cast<void*>(call.c.bias), 1, call.c.cols, 0, 0, call.c.type}, true}, 1, {},
         Role::bias);
  }
  reset_output(call);
}

void reset_output(const GemmCall& call) {
  fill({static_cast<const GemmMatrix&>(call.c), true}, call.batch, {}, Role::c, call.c.beta == 0);
}

std::int64_t count_wrong_elements(const GemmCall& call) {
  const GemmMatrix& c = call.c;
  if (c.rows * c.cols == 0) return 0;
  const std::int64_t span = (call.batch - 1) * c.batch_stride + (c.rows - 1) * c.stride + c.cols;
  return static_cast<std::int64_t>(
      tally_of([&] { count_wrong<<<blocks_for(span), threads>>>(call, span); }).wrong);
}

double error_against_fmas(const GemmCall& call) {
  const Tally errors =
      tally_of([&] { add_errors<<<blocks_for(call.c.rows * call.c.cols), threads>>>(call); });
  return std::sqrt(errors.squared_error / errors.squared_error_of_fmas);
}

}  // namespace headroom::test
