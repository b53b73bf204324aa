// headroom: reverse<<<n / 4096, 512, 64 * 1024>>>(float4[n], float4[n]) --set n=16M
__global__ void reverse(const float4* __restrict__ in, float4* __restrict__ out) {
  extern __shared__ float4 chunk[];
  const int first = blockIdx.x * 4096;
#pragma unroll
  for (int k = 0; k < 4096; k += 512) chunk[k + threadIdx.x] = in[first + k + threadIdx.x];
  __syncthreads();
#pragma unroll
  for (int k = 0; k < 4096; k += 512) out[first + k + threadIdx.x] = chunk[4095 - k - threadIdx.x];
}
