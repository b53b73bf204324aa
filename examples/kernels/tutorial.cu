// The three steps of docs/tutorial.md. Each transposes an n x n matrix, for a multiple of 32.
//
// headroom: direct<<<{n / 32, n / 32}, {32, 8}>>>(float[n * n], float[n * n], n)
// headroom: tiled<32><<<{n / 32, n / 32}, {32, 8}>>>(float[n * n], float[n * n], n)
// headroom: tiled<33><<<{n / 32, n / 32}, {32, 8}>>>(float[n * n], float[n * n], n)
// headroom: --set n=8192

__global__ void direct(const float* in, float* out, int n) {
  const int col = blockIdx.x * 32 + threadIdx.x;
  const int row = blockIdx.y * 32 + threadIdx.y;
  for (int i = 0; i < 32; i += 8) {
    out[col * n + row + i] = in[(row + i) * n + col];
  }
}

template <int Pitch>
__global__ void tiled(const float* in, float* out, int n) {
  __shared__ float tile[32][Pitch];
  const int x = threadIdx.x, y = threadIdx.y;
  in += blockIdx.y * 32 * n + blockIdx.x * 32;
  out += blockIdx.x * 32 * n + blockIdx.y * 32;
  for (int i = 0; i < 32; i += 8) {
    tile[y + i][x] = in[(y + i) * n + x];
  }
  __syncthreads();
  for (int i = 0; i < 32; i += 8) {
    out[(y + i) * n + x] = tile[x][y + i];
  }
}
