// headroom: negate<<<16, 256>>>(float4[n], float4[n], n)
// headroom: negate<<<n / 256, 256>>>(float4[n], float4[n], n)
// headroom: --set n=16M
__global__ void negate(const float4* in, float4* out, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    const float4 v = in[i];
    out[i] = {-v.x, -v.y, -v.z, -v.w};
  }
}
