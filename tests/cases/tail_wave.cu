// headroom: rotate<<<n / 1024, 1024>>>(float4[n], 20000)
// headroom: rotate<<<n / 128, 128>>>(float4[n], 20000)
// headroom: --set n=272*1024
__global__ void rotate(float4* data, int steps) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float4 v = data[i];
#pragma unroll 40
  for (int step = 0; step < steps; ++step) {
    v.x += 1e-3f * v.y;
    v.z += 1e-3f * v.w;
    v.y -= 1e-3f * v.x;
    v.w -= 1e-3f * v.z;
  }
  data[i] = v;
}
