// headroom: gemm<<<{n / 128, n / 128}, 256>>>(float[n * n], float[n * n], float[n * n], n)
// headroom: --set n=4096

// C = A'B. A block makes 128 x 128 of it, and a thread 8 x 8, as four squares of 4 x 4.
__global__ void __launch_bounds__(256, 2) gemm(const float* a, const float* b, float* c, int n) {
  __shared__ float4 a_tile[8][32], b_tile[8][32];
  const int top = blockIdx.y * 128, left = blockIdx.x * 128;
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const int x = threadIdx.x % 16, y = threadIdx.x / 16;
  float sum[8][8] = {};
  for (int first = 0; first < n; first += 8) {
    a_tile[warp][lane] = reinterpret_cast<const float4*>(a + (first + warp) * n + top)[lane];
    b_tile[warp][lane] = reinterpret_cast<const float4*>(b + (first + warp) * n + left)[lane];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 8; ++k) {
      const float4 a0 = a_tile[k][y], a1 = a_tile[k][y + 16];
      const float4 b0 = b_tile[k][x], b1 = b_tile[k][x + 16];
      const float u[8] = {a0.x, a0.y, a0.z, a0.w, a1.x, a1.y, a1.z, a1.w};
      const float v[8] = {b0.x, b0.y, b0.z, b0.w, b1.x, b1.y, b1.z, b1.w};
#pragma unroll
      for (int i = 0; i < 64; ++i) sum[i / 8][i % 8] += u[i / 8] * v[i % 8];
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    auto* row = reinterpret_cast<float4*>(c + (top + i / 4 * 64 + 4 * y + i % 4) * n + left);
    row[x] = {sum[i][0], sum[i][1], sum[i][2], sum[i][3]};
    row[x + 16] = {sum[i][4], sum[i][5], sum[i][6], sum[i][7]};
  }
}
