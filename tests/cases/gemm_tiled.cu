// headroom: gemm<32><<<{n / 32, n / 32}, {32, 32}>>>(float[n * n], float[n * n], float[n * n], n)
// headroom: --set n=2048
template <int Tile>
__global__ void gemm(const float* a, const float* b, float* c, int n) {
  __shared__ float a_tile[Tile][Tile], b_tile[Tile][Tile];
  const int x = threadIdx.x, y = threadIdx.y;
  const int col = blockIdx.x * Tile + x, row = blockIdx.y * Tile + y;
  float sum = 0;
  for (int first = 0; first < n; first += Tile) {
    a_tile[y][x] = a[row * n + first + x];
    b_tile[y][x] = b[(first + y) * n + col];
    __syncthreads();
    for (int k = 0; k < Tile; ++k) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();
  }
  c[row * n + col] = sum;
}
