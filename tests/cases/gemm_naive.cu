// headroom: gemm<<<{n / 32, n / 8}, {32, 8}>>>(float[n * n], float[n * n], float[n * n], n)
// headroom: --set n=2048
__global__ void gemm(const float* a, const float* b, float* c, int n) {
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
  c[row * n + col] = sum;
}
