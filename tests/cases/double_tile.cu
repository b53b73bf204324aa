// headroom: row_products<0><<<n / 32, {32, 8}>>>(double[n * 32], double[n * 32])
// headroom: row_products<1><<<n / 32, {32, 8}>>>(double[n * 32], double[n * 32])
// headroom: --set n=512k

// The products of every pair of rows, in each tile of 32 x 32.
template <int Padding>
__global__ void row_products(const double* in, double* out) {
  __shared__ double tile[32][32 + Padding];
  const int first = blockIdx.x * 1024, x = threadIdx.x;
  for (int y = threadIdx.y; y < 32; y += 8) tile[y][x] = in[first + y * 32 + x];
  __syncthreads();
  for (int y = threadIdx.y; y < 32; y += 8) {
    double sum = 0;
    for (int k = 0; k < 32; ++k) sum += tile[y][k] * tile[x][k];
    out[first + y * 32 + x] = sum;
  }
}
