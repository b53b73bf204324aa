// headroom: gemm<<<{n / 64, n / 64}, 128>>>(half[n * n], half[n * n], float[n * n], n)
// headroom: --set n=2048
#include <mma.h>

using namespace nvcuda;

// Each warp makes 32 x 32 of C = AB', straight from global memory.
__global__ void gemm(const half* a, const half* b, float* c, int n) {
  const int warp = threadIdx.x / 32;
  const int top = blockIdx.y * 64 + warp / 2 * 32, left = blockIdx.x * 64 + warp % 2 * 32;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum[4];
  for (auto& part : sum) wmma::fill_fragment(part, 0.0f);
  for (int k = 0; k < n; k += 16) {
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> u[2];
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> v[2];
    for (int i = 0; i < 2; ++i) {
      wmma::load_matrix_sync(u[i], a + (top + 16 * i) * n + k, n);
      wmma::load_matrix_sync(v[i], b + (left + 16 * i) * n + k, n);
    }
    for (int i = 0; i < 4; ++i) wmma::mma_sync(sum[i], u[i / 2], v[i % 2], sum[i]);
  }
  for (int i = 0; i < 4; ++i) {
    float* corner = c + (top + i / 2 * 16) * n + left + i % 2 * 16;
    wmma::store_matrix_sync(corner, sum[i], n, wmma::mem_row_major);
  }
}
