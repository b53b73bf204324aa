// headroom: shuffle_sum<<<2112, 256>>>(float4[n], float[2112 * 8], n) --set n=32M
__global__ void shuffle_sum(const float4* in, float* warp_sums, int n) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
#pragma unroll 4
  for (int i = thread; i < n; i += gridDim.x * blockDim.x) {
    const float4 v = in[i];
    sum += (v.x + v.y) + (v.z + v.w);
  }
  for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_down_sync(~0u, sum, offset);
  if (thread % 32 == 0) warp_sums[thread / 32] = sum;
}
