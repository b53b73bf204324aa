// headroom: interleaved<<<n / 4096, 128>>>(float[n], float[n / 4096])
// headroom: sequential<<<n / 4096, 128>>>(float[n], float[n / 4096])
// headroom: --set n=64M
__device__ void stage(const float* in, float* chunk) {
#pragma unroll
  for (int k = 0; k < 4096; k += 128)
    chunk[k + threadIdx.x] = in[blockIdx.x * 4096 + k + threadIdx.x];
  __syncthreads();
}

__global__ void interleaved(const float* __restrict__ in, float* sums) {
  __shared__ float chunk[4096];
  stage(in, chunk);
  for (int step = 1; step < 4096; step *= 2) {
    for (int i = 2 * step * threadIdx.x; i < 4096; i += 256 * step) chunk[i] += chunk[i + step];
    __syncthreads();
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = chunk[0];
}

__global__ void sequential(const float* __restrict__ in, float* sums) {
  __shared__ float chunk[4096];
  stage(in, chunk);
  for (int half = 2048; half > 0; half /= 2) {
    for (int i = threadIdx.x; i < half; i += 128) chunk[i] += chunk[i + half];
    __syncthreads();
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = chunk[0];
}
