// headroom: saxpy<<<n / 1024, 256>>>(float4[n / 4], float4[n / 4], 0.5f, n / 4) --set n=64M
__global__ void saxpy(const float4* x, float4* y, float a, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const float4 u = x[i], v = y[i];
  y[i] = {a * u.x + v.x, a * u.y + v.y, a * u.z + v.z, a * u.w + v.w};
}
