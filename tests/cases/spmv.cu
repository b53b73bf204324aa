// headroom: thread_per_row<<<n / 256, 256>>>(int[n + 1] = sequence(0, 64),
//     int[64 * n] = integers(0, 4096), float[64 * n], float[4096], float[n])
// headroom: warp_per_row<<<n / 8, 256>>>(int[n + 1] = sequence(0, 64),
//     int[64 * n] = integers(0, 4096), float[64 * n], float[4096], float[n])
// headroom: --set n=512k
__global__ void thread_per_row(const int* starts, const int* cols, const float* values,
                               const float* x, float* y) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int k = starts[row]; k < starts[row + 1]; ++k) sum += values[k] * x[cols[k]];
  y[row] = sum;
}

__global__ void warp_per_row(const int* starts, const int* cols, const float* values,
                             const float* x, float* y) {
  const int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
  float sum = 0;
  for (int k = starts[row] + lane; k < starts[row + 1]; k += 32) sum += values[k] * x[cols[k]];
  for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_down_sync(~0u, sum, offset);
  if (lane == 0) y[row] = sum;
}
