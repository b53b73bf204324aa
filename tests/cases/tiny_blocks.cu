// headroom: square<<<n / 32, 32>>>(float2[n], float2[n])
// headroom: square<<<n / 256, 256>>>(float2[n], float2[n])
// headroom: --set n=32M
__global__ void square(const float2* in, float2* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float2 z = in[i];
  out[i] = {z.x * z.x - z.y * z.y, 2 * z.x * z.y};
}
