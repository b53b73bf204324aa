#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "backends/cuda/device_code/grid_stride.cuh"
#include "backends/cuda/device_code/reference.hpp"
#include "kernels/integer_math.hpp"

// These kernels branch on the type at run time, which keeps their instances few.
namespace headroom::cuda {
namespace {

using kernels::ceil_div;

constexpr std::uint64_t sample_seed = 0x5a;
constexpr double worst_over_rms = 4;

__device__ double value_at(Elements elements, std::int64_t index) {
  switch (elements.type) {
    case DType::u8:
      return static_cast<const std::uint8_t*>(elements.data)[index];
    case DType::f16:
      return __half2float(static_cast<const __half*>(elements.data)[index]);
    case DType::bf16:
      return __bfloat162float(static_cast<const __nv_bfloat16*>(elements.data)[index]);
    case DType::f64:
      return static_cast<const double*>(elements.data)[index];
    default:
      return static_cast<const float*>(elements.data)[index];
  }
}

/// The bit pattern of element `index` of a random array.
__device__ std::uint64_t random_element(DType type, std::uint64_t seed, std::int64_t index) {
  const std::uint64_t bits = random_bits(seed, index);
  const float value = static_cast<float>(static_cast<std::int32_t>(bits)) * 0x1p-31F;
  switch (type) {
    case DType::u8:
    case DType::i8:
      return static_cast<std::uint32_t>(bits) % 255;  // 255 is the poison.
    case DType::e4m3:
      return __nv_cvt_float_to_fp8(value, __NV_SATFINITE, __NV_E4M3);
    case DType::f16:
      return __half_as_ushort(__float2half(value));
    case DType::bf16:
      return __bfloat16_as_ushort(__float2bfloat16(value));
    case DType::f64:
      return __double_as_longlong(static_cast<double>(static_cast<std::int64_t>(bits)) * 0x1p-63);
    default:
      return __float_as_uint(value);
  }
}

template <class Word>
__global__ void fill_random(Word* words, std::int64_t count, DType type, std::uint64_t seed) {
  for (std::int64_t i = first_index(); i < count; i += index_stride()) {
    words[i] = static_cast<Word>(random_element(type, seed, i));
  }
}

__global__ void fill_wide(float* values, std::int64_t count, std::uint64_t seed) {
  for (std::int64_t i = first_index(); i < count; i += index_stride()) {
    const std::uint64_t bits = random_bits(seed, i);
    const auto exponent = static_cast<std::uint32_t>(126 - (bits >> 32) % 120);
    values[i] = __uint_as_float((static_cast<std::uint32_t>(bits) & 0x807fffff) | exponent << 23);
  }
}

__device__ double value_at(const StridedMatrix& matrix, std::int64_t member, std::int64_t row,
                           std::int64_t col) {
  return value_at(matrix.elements, member * matrix.rows * matrix.cols + row * matrix.row_step +
                                       col * matrix.col_step);
}

/// Every thread of the warp must call it.
__device__ void add_across_warp(double* total, double value) {
  for (int distance = warp_threads / 2; distance > 0; distance /= 2) {
    value += __shfl_down_sync(~0U, value, distance);
  }
  if (threadIdx.x % warp_threads == 0) atomicAdd(total, value);
}

/// `parts` threads share each row. Neighbours follow the matrix's memory, whichever way it runs.
__global__ void multiply_exactly(StridedMatrix a, Elements x, std::int64_t parts, double* y) {
  const bool rows_are_contiguous = a.col_step == 1;
  const std::int64_t rows = a.members() * a.rows;
  for (std::int64_t i = first_index(); i < rows * parts; i += index_stride()) {
    const std::int64_t row = rows_are_contiguous ? i / parts : i % rows;
    const std::int64_t part = rows_are_contiguous ? i % parts : i / rows;
    const std::int64_t member = row / a.rows;
    const std::int64_t x_first = x.count > a.cols ? member * a.cols : 0;
    double sum = 0;
    for (std::int64_t col = part; col < a.cols; col += parts) {
      sum += value_at(a, member, row - member * a.rows, col) * value_at(x, x_first + col);
    }
    atomicAdd(y + row, sum);
  }
}

__device__ std::int64_t sampled_index(std::int64_t sample, std::int64_t elements) {
  if (sample == 0) return 0;
  if (sample == 1) return elements - 1;
  return static_cast<std::int64_t>(random_bits(sample_seed, sample) % elements);
}

__global__ void gather_samples(Elements c, double* samples) {
  for (std::int64_t i = first_index(); i < sampled_element_count; i += index_stride()) {
    samples[i] = value_at(c, sampled_index(i, c.count));
  }
}

__global__ void multiply_samples(StridedMatrix a, StridedMatrix b, double* samples) {
  for (std::int64_t i = first_index(); i < sampled_element_count * warp_threads;
       i += index_stride()) {
    const std::int64_t index = sampled_index(i / warp_threads, a.members() * a.rows * b.cols);
    const std::int64_t member = index / (a.rows * b.cols);
    double sum = 0;
    for (std::int64_t k = i % warp_threads; k < a.cols; k += warp_threads) {
      sum +=
          value_at(a, member, index / b.cols % a.rows, k) * value_at(b, member, k, index % b.cols);
    }
    add_across_warp(samples + i / warp_threads, sum);
  }
}

__global__ void apply_affine(Elements x, double scale, double offset, double* y) {
  for (std::int64_t i = first_index(); i < x.count; i += index_stride()) {
    y[i] = scale * value_at(x, i) + offset;
  }
}

__global__ void sum_differences(Elements actual, const double* exact, Tolerance tolerance,
                                Differences* total) {
  Differences mine{};
  for (std::int64_t i = first_index(); i < actual.count; i += index_stride()) {
    const double difference = value_at(actual, i) - exact[i];
    const double relative = fabs(difference) / (fabs(exact[i]) + tolerance.typical);
    mine.squared += difference * difference;
    mine.exact_squared += exact[i] * exact[i];
    mine.relative_squared += relative * relative;
    if (!(relative <= worst_over_rms * tolerance.relative)) mine.outliers += 1;
  }
  add_across_warp(&total->squared, mine.squared);
  add_across_warp(&total->exact_squared, mine.exact_squared);
  add_across_warp(&total->relative_squared, mine.relative_squared);
  add_across_warp(&total->outliers, mine.outliers);
}

/// Recomputes each input element from its index, which is far quicker than a strided read.
template <class Word>
__global__ void count_misplaced(const Word* output, Permutation permutation, DType type, Fill fill,
                                std::uint64_t seed, double* total) {
  std::int64_t misplaced = 0;
  for (std::int64_t i = first_index(); i < permutation.count; i += index_stride()) {
    const std::int64_t source = permutation.source_of(i);
    const std::uint64_t expected = fill == Fill::zeros ? 0 : random_element(type, seed, source);
    if (output[i] != expected) ++misplaced;
  }
  add_across_warp(total, static_cast<double>(misplaced));
}

}  // namespace

void fill_with_random(Elements target, std::uint64_t seed, cudaStream_t stream) {
  visit_as_words(target, [&]<class Word>(Word* words) {
    launch_over(target.count, stream, fill_random<Word>, words, target.count, target.type, seed);
  });
}

void fill_with_wide(float* values, std::int64_t count, std::uint64_t seed, cudaStream_t stream) {
  launch_over(count, stream, fill_wide, values, count, seed);
}

void fill_with_affine(double* y, Elements x, double scale, double offset, cudaStream_t stream) {
  launch_over(x.count, stream, apply_affine, x, scale, offset, y);
}

void fill_with_samples(double* samples, Elements c, cudaStream_t stream) {
  launch_over(sampled_element_count, stream, gather_samples, c, samples);
}

void add_product(double* y, StridedMatrix a, Elements x, cudaStream_t stream) {
  constexpr std::int64_t terms_per_thread = 128;
  const std::int64_t parts = ceil_div(a.cols, terms_per_thread);
  launch_over(a.members() * a.rows * parts, stream, multiply_exactly, a, x, parts, y);
}

void add_sampled_product(double* samples, StridedMatrix a, StridedMatrix b, cudaStream_t stream) {
  launch_over(sampled_element_count * warp_threads, stream, multiply_samples, a, b, samples);
}

void add_differences(Differences* total, Elements actual, const double* exact, Tolerance tolerance,
                     cudaStream_t stream) {
  launch_over(actual.count, stream, sum_differences, actual, exact, tolerance, total);
}

void add_misplaced(double* total, Elements output, const Permutation& permutation, Fill fill,
                   std::uint64_t seed, cudaStream_t stream) {
  visit_as_words(output, [&]<class Word>(Word* words) {
    launch_over(output.count, stream, count_misplaced<Word>, words, permutation, output.type, fill,
                seed, total);
  });
}

}  // namespace headroom::cuda
