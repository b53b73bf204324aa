// headroom: heat<<<{n / 128, n / 8}, 128>>>(float[n * n], float[n * n], n) --set n=8192
__global__ void heat(const float* __restrict__ in, float* __restrict__ out, int n) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int left = max(x - 1, 0), right = min(x + 1, n - 1), top = blockIdx.y * 8;
  float column[10];
#pragma unroll
  for (int j = 0; j < 10; ++j) column[j] = in[min(max(top + j - 1, 0), n - 1) * n + x];
#pragma unroll
  for (int j = 0; j < 8; ++j) {
    const int row = (top + j) * n;
    const float around = in[row + left] + in[row + right] + column[j] + column[j + 2];
    out[row + x] = 0.6f * column[j + 1] + 0.1f * around;
  }
}
