// headroom: smooth<8><<<n / 256, 256>>>(float[48 * n], n, 32)
// headroom: smooth<1><<<n / 256, 256>>>(float[48 * n], n, 32)
// headroom: --set n=540672

// Eight blocks on an SM leave each thread 32 registers, for 48 live values.
template <int BlocksPerSm>
__global__ void __launch_bounds__(256, BlocksPerSm) smooth(float* data, int n, int steps) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v[48];
#pragma unroll
  for (int k = 0; k < 48; ++k) v[k] = data[k * n + i];
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
#pragma unroll
    for (int k = 0; k < 48; ++k) v[k] = fmaf(v[(k + 7) % 48], 0.01f, v[k]);
  }
#pragma unroll
  for (int k = 0; k < 48; ++k) data[k * n + i] = v[k];
}
