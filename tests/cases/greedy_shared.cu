// headroom: differences<<<n / 256, 256, 160 * 1024>>>(float2[n], float2[n])
// headroom: differences<<<n / 256, 256, 256 * sizeof(float2)>>>(float2[n], float2[n])
// headroom: --set n=32M
__global__ void differences(const float2* in, float2* out) {
  extern __shared__ float2 staged[];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float2 own = staged[threadIdx.x] = in[i];
  __syncthreads();
  const float2 next = staged[(threadIdx.x + 1) % blockDim.x];
  out[i] = {next.x - own.x, next.y - own.y};
}
