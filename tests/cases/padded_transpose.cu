// headroom: turn<<<{n / 64, n / 64}, {64, 4}>>>(float[n * n], float[n * n], n) --set n=8192
__global__ void turn(const float* __restrict__ in, float* __restrict__ out, int n) {
  __shared__ float tile[64][65];
  const int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 64, top = blockIdx.y * 64;
#pragma unroll
  for (int j = 0; j < 64; j += 4) tile[y + j][x] = in[(top + y + j) * n + left + x];
  __syncthreads();
#pragma unroll
  for (int j = 0; j < 64; j += 4) out[(left + y + j) * n + top + x] = tile[x][y + j];
}
