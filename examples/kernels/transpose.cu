// Four transposes of an n x n matrix, and four kernels that move the same bytes to other places and
// so get `different-output`. With loops=1 Headroom repeats the launch, on a cold cache. With
// loops=8 the kernel repeats itself, and all its passes but the first find their tile in a cache.
//
// headroom: naive<<<{t, t}, {32, 8}>>>(float[n * n], float[n * n], n, loops)
// headroom: coalesced<<<{t, t}, {32, 8}>>>(float[n * n], float[n * n], n, loops)
// headroom: padded<<<{t, t}, {32, 8}>>>(float[n * n], float[n * n], n, loops)
// headroom: diagonal<<<{t, t}, {32, 8}>>>(float[n * n], float[n * n], n, loops)
// headroom: copy<<<{t, t}, {32, 8}>>>(float[n * n], float[n * n], n, loops)
// headroom: shared_copy<<<{t, t}, {32, 8}>>>(float[n * n], float[n * n], n, loops)
// headroom: fine_grained<<<{t, t}, {32, 8}>>>(float[n * n], float[n * n], n, loops)
// headroom: coarse_grained<<<{t, t}, {32, 8}>>>(float[n * n], float[n * n], n, loops)
// headroom: --set loops=1,8 --set n=1024,10240 --set t=n/32

// A block of 32 x 8 threads moves a tile of 32 x 32.
constexpr int side = 32;
constexpr int block_rows = 8;

// A warp reads along a row and writes down a column: 32 sectors for each store.
__global__ void naive(const float* in, float* out, int n, int loops) {
  const int x = blockIdx.x * side + threadIdx.x;
  const int y = blockIdx.y * side + threadIdx.y;
  for (int loop = 0; loop < loops; ++loop) {
    for (int j = 0; j < side; j += block_rows) out[x * n + y + j] = in[(y + j) * n + x];
  }
}

// The tile turns in shared memory, so both sides are coalesced. But its column lies in one bank.
__global__ void coalesced(const float* in, float* out, int n, int loops) {
  __shared__ float tile[side][side];
  const int x = threadIdx.x, y = threadIdx.y;
  const int left = blockIdx.x * side, top = blockIdx.y * side;
  for (int loop = 0; loop < loops; ++loop) {
    for (int j = 0; j < side; j += block_rows) tile[y + j][x] = in[(top + y + j) * n + left + x];
    __syncthreads();
    for (int j = 0; j < side; j += block_rows) out[(left + y + j) * n + top + x] = tile[x][y + j];
    __syncthreads();
  }
}

// One more element in each row spreads a column over all 32 banks.
__global__ void padded(const float* in, float* out, int n, int loops) {
  __shared__ float tile[side][side + 1];
  const int x = threadIdx.x, y = threadIdx.y;
  const int left = blockIdx.x * side, top = blockIdx.y * side;
  for (int loop = 0; loop < loops; ++loop) {
    for (int j = 0; j < side; j += block_rows) tile[y + j][x] = in[(top + y + j) * n + left + x];
    __syncthreads();
    for (int j = 0; j < side; j += block_rows) out[(left + y + j) * n + top + x] = tile[x][y + j];
    __syncthreads();
  }
}

// Blocks take the tiles along diagonals, which once kept them off the same DRAM partition.
__global__ void diagonal(const float* in, float* out, int n, int loops) {
  __shared__ float tile[side][side + 1];
  const int x = threadIdx.x, y = threadIdx.y;
  const int left = (blockIdx.x + blockIdx.y) % gridDim.x * side, top = blockIdx.x * side;
  for (int loop = 0; loop < loops; ++loop) {
    for (int j = 0; j < side; j += block_rows) tile[y + j][x] = in[(top + y + j) * n + left + x];
    __syncthreads();
    for (int j = 0; j < side; j += block_rows) out[(left + y + j) * n + top + x] = tile[x][y + j];
    __syncthreads();
  }
}

// The same bytes, left in order: the speed that a transpose can hope for.
__global__ void copy(const float* in, float* out, int n, int loops) {
  const int x = blockIdx.x * side + threadIdx.x;
  const int y = blockIdx.y * side + threadIdx.y;
  for (int loop = 0; loop < loops; ++loop) {
    // All loads come first: `out` might overlap `in`, so a load cannot pass an earlier store.
    float held[side / block_rows];
    for (int j = 0; j < side; j += block_rows) held[j / block_rows] = in[(y + j) * n + x];
    for (int j = 0; j < side; j += block_rows) out[(y + j) * n + x] = held[j / block_rows];
  }
}

// What the detour through shared memory and its barriers costs.
__global__ void shared_copy(const float* in, float* out, int n, int loops) {
  __shared__ float tile[side][side];
  const int x = threadIdx.x, y = threadIdx.y;
  const int left = blockIdx.x * side, top = blockIdx.y * side;
  for (int loop = 0; loop < loops; ++loop) {
    for (int j = 0; j < side; j += block_rows) tile[y + j][x] = in[(top + y + j) * n + left + x];
    __syncthreads();
    for (int j = 0; j < side; j += block_rows) out[(top + y + j) * n + left + x] = tile[y + j][x];
    __syncthreads();
  }
}

// Half of a transpose: each tile turns, but stays in its place.
__global__ void fine_grained(const float* in, float* out, int n, int loops) {
  __shared__ float tile[side][side + 1];
  const int x = threadIdx.x, y = threadIdx.y;
  const int left = blockIdx.x * side, top = blockIdx.y * side;
  for (int loop = 0; loop < loops; ++loop) {
    for (int j = 0; j < side; j += block_rows) tile[y + j][x] = in[(top + y + j) * n + left + x];
    __syncthreads();
    for (int j = 0; j < side; j += block_rows) out[(top + y + j) * n + left + x] = tile[x][y + j];
    __syncthreads();
  }
}

// The other half: each tile moves, but does not turn.
__global__ void coarse_grained(const float* in, float* out, int n, int loops) {
  __shared__ float tile[side][side + 1];
  const int x = threadIdx.x, y = threadIdx.y;
  const int left = blockIdx.x * side, top = blockIdx.y * side;
  for (int loop = 0; loop < loops; ++loop) {
    for (int j = 0; j < side; j += block_rows) tile[y + j][x] = in[(top + y + j) * n + left + x];
    __syncthreads();
    for (int j = 0; j < side; j += block_rows) out[(left + y + j) * n + top + x] = tile[y + j][x];
    __syncthreads();
  }
}
