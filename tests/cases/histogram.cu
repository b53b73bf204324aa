// headroom: in_global<<<1056, 256>>>(int[n] = integers(0, 256), unsigned[256] = zeros, n)
// headroom: in_shared<<<1056, 256>>>(int[n] = integers(0, 256), unsigned[256] = zeros, n)
// headroom: --set n=16M
__global__ void in_global(const int* keys, unsigned* bins, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    atomicAdd(&bins[keys[i]], 1);
  }
}

__global__ void in_shared(const int* __restrict__ keys, unsigned* bins, int n) {
  __shared__ unsigned own[256];
  own[threadIdx.x] = 0;
  __syncthreads();
#pragma unroll 4
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    atomicAdd(&own[keys[i]], 1);
  }
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}
