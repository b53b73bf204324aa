// headroom: by_thread<<<rows / 256, 256>>>(float[rows * 256], float[rows * 256], 256)
// headroom: by_warp<<<rows / 8, 256>>>(float[rows * 256], float[rows * 256], 256)
// headroom: --set rows=270336
__global__ void by_thread(const float* in, float* out, int cols) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  for (int col = 0; col < cols; ++col) out[row * cols + col] = fmaxf(in[row * cols + col], 0);
}

__global__ void by_warp(const float* __restrict__ in, float* __restrict__ out, int cols) {
  const int first = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * cols;
#pragma unroll 4
  for (int col = threadIdx.x % 32; col < cols; col += 32) {
    out[first + col] = fmaxf(in[first + col], 0);
  }
}
