// headroom: every_thread<<<n / 256, 256>>>(float[n], float[4] = zeros)
// headroom: once_a_block<<<n / 4096, 256>>>(float[n], float[4] = zeros)
// headroom: --set n=4M

// The sums of the squares of a list of 4-vectors, by component.
__global__ void every_thread(const float* in, float* sums) {
  const float v = in[blockIdx.x * blockDim.x + threadIdx.x];
  atomicAdd(&sums[threadIdx.x % 4], v * v);
}

__global__ void once_a_block(const float* in, float* sums) {
  __shared__ float of_warps[8][4];
  float sum = 0;
#pragma unroll
  for (int k = 0; k < 4096; k += 256) {
    const float v = in[blockIdx.x * 4096 + k + threadIdx.x];
    sum += v * v;
  }
  for (int offset = 16; offset >= 4; offset /= 2) sum += __shfl_down_sync(~0u, sum, offset);
  if (threadIdx.x % 32 < 4) of_warps[threadIdx.x / 32][threadIdx.x % 4] = sum;
  __syncthreads();
  if (threadIdx.x >= 4) return;
  for (int warp = 1; warp < 8; ++warp) sum += of_warps[warp][threadIdx.x];
  atomicAdd(&sums[threadIdx.x], sum);
}
