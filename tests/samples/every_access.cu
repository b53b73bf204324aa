// One kernel for each way of touching memory or doing arithmetic, with counts that can be worked
// out by hand. Each is launched as 4 blocks of 64 threads: 8 warps.
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

#include <cstdio>

__constant__ float weights[32];
__device__ __managed__ int launches;

// headroom: strided<<<4, 64>>>(float[2048], float[256], 8)
// headroom: strided<<<4, 64>>>(float[2048], float[256], 0)
__global__ void strided(const float* in, float* out, int stride) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = 2 * in[i * stride] + 1;
}

// headroom: banks<float, 2><<<4, 64>>>(float[256])
// headroom: banks<float, 32><<<4, 64>>>(float[256])
// headroom: banks<double, 1><<<4, 64>>>(double[256])
// headroom: banks<float4, 0><<<4, 64>>>(float4[256])
template <class T, int Stride>
__global__ void banks(T* data) {
  __shared__ T table[2048];
  table[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[blockIdx.x * blockDim.x + threadIdx.x] = table[threadIdx.x * Stride];
}

// The assembler makes one access of the four.
// headroom: joined<<<4, 64, 65536>>>(float[256])
__global__ void joined(float* data) {
  extern __shared__ float large[];
  large[16383 - threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  const float* own = large + 4 * threadIdx.x;
  data[blockIdx.x * blockDim.x + threadIdx.x] = own[0] + own[1] + own[2] + own[3];
}

__device__ __noinline__ float anywhere(const float* pointer) { return pointer[threadIdx.x]; }

// headroom: generic<<<4, 64>>>(float[256])
__global__ void generic(float* data) {
  __shared__ float copy[64];
  __pipeline_memcpy_async(copy + threadIdx.x, data + threadIdx.x, sizeof(float));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  data[64 + threadIdx.x] = anywhere(copy) + anywhere(data) + weights[threadIdx.x % 4];
}

// headroom: quarter<<<4, 64>>>(float[256], 1000)
__global__ void quarter(float* data, int steps) {
  float value = data[threadIdx.x];
  if (threadIdx.x % 4 == 0) {
    for (int step = 0; step < steps; ++step) value = value * 0.5f + 0.25f;
  }
  data[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

// headroom: pairs<<<4, 64>>>(float[16] = zeros)
__global__ void pairs(float* sums) {
  __shared__ unsigned seen[2];
  atomicAdd(&seen[threadIdx.x % 2], threadIdx.x);
  atomicAdd(&sums[threadIdx.x % 16], 1.0f);
  if (threadIdx.x == 0 && atomicAdd(&launches, 1) >= 4) __trap();
}

// headroom: tensor<<<4, 64>>>(half[256], float[256])
extern "C" __global__ void tensor(const half* in, float* out) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  fragment<matrix_b, 16, 16, 16, half, col_major> b;
  fragment<accumulator, 16, 16, 16, float> c;
  fill_fragment(c, 0);
  load_matrix_sync(a, in, 16);
  load_matrix_sync(b, in, 16);
  mma_sync(c, a, b, c);
  store_matrix_sync(out, c, 16, mem_row_major);
}

// The second array begins off a boundary, and the pointer may be to constant memory.
// headroom: packed<<<4, 64>>>(float[256], {1.0f, 2.0f})
struct Pair {
  float first;
  float second;
};

__global__ void packed(float* data, const __grid_constant__ Pair pair) {
  __shared__ float odd[65];
  __shared__ float taps[8];
  odd[threadIdx.x] = data[threadIdx.x];
  if (threadIdx.x < 8) taps[threadIdx.x] = data[threadIdx.x + 1];
  __syncthreads();
  float sum = odd[63 - threadIdx.x];
  for (const float tap : taps) sum += tap;
  if (threadIdx.x < 2) sum += anywhere(&pair.first) + anywhere(weights);
  data[64 + threadIdx.x] = -sum;
}

struct Span {
  float* data;
  int size;
};

// headroom: awkward<<<4, 64>>>({float[256], 256}, true, 0.5f)
static __global__ void __launch_bounds__(64) awkward(Span span, bool talks, __half factor) {
  float local[16];
  for (int i = 0; i < 16; ++i) local[i] = span.data[(threadIdx.x + i) % span.size];
  if (talks && threadIdx.x + blockIdx.x == 0) printf("not JSON\n");
  unsigned bits = 0;
  asm volatile("{ .reg .pred p; setp.eq.u32 p, %1, 0; @!p ld.global.u32 %0, [%2 + 4]; }"
               : "+r"(bits)
               : "r"(threadIdx.x % 2), "l"(span.data));
  span.data[threadIdx.x] = sinf(local[(bits + threadIdx.x) % 16]) * __half2float(factor);
}
