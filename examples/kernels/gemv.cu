// y = A x, for a column-major A of 5672 x 10864. The first four kernels give each row a thread and
// differ in where they keep x. A is thousands of times larger than x, so that matters less than
// how many loads of A are in flight, which is what the last kernel changes.
//
// headroom: naive<<<blocks, block>>>(float[m * n], float[n], float[m], m, n)
// headroom: x_in_constant<<<blocks, block>>>(float[m * n], float[m], m, n)
// headroom: x_in_shared<<<blocks, block, 4 * block>>>(float[m * n], float[n], float[m], m, n)
// headroom: x_in_registers<<<blocks, block>>>(float[m * n], float[n], float[m], m, n)
// headroom: split_rows<<<{blocks, 256}, block>>>(float[m * n], float[n], float[m] = zeros, m, n)
// headroom: --symbol constant_x=float[n]
// headroom: --set m=5672 --set n=10864 --set block=64,256,1024 --set blocks=ceil_div(m, block)

constexpr int warp_lanes = 32;

// Neighbouring threads read neighbouring rows, so the loads of A are coalesced.
__global__ void naive(const float* a, const float* x, float* y, int m, int n) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m) return;
  float sum = 0;
  for (int col = 0; col < n; ++col) sum += a[col * m + row] * x[col];
  y[row] = sum;
}

// All of the 64 KiB that a module may have.
__constant__ float constant_x[16384];

// Every lane wants the same element of x, which the constant cache broadcasts.
__global__ void x_in_constant(const float* a, float* y, int m, int n) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m) return;
  float sum = 0;
  for (int col = 0; col < n; ++col) sum += a[col * m + row] * constant_x[col];
  y[row] = sum;
}

// The block loads a stretch of x together, one element for each thread.
__global__ void x_in_shared(const float* a, const float* x, float* y, int m, int n) {
  extern __shared__ float stretch[];
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int first = 0; first < n; first += blockDim.x) {
    const int count = min(static_cast<int>(blockDim.x), n - first);
    if (threadIdx.x < count) stretch[threadIdx.x] = x[first + threadIdx.x];
    __syncthreads();
    if (row < m) {
      for (int k = 0; k < count; ++k) sum += a[(first + k) * m + row] * stretch[k];
    }
    __syncthreads();
  }
  if (row < m) y[row] = sum;
}

// Each lane holds one element of x in a register, and hands it round the warp.
__global__ void x_in_registers(const float* a, const float* x, float* y, int m, int n) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  const int lane = threadIdx.x % warp_lanes;
  float sum = 0;
  for (int first = 0; first < n; first += warp_lanes) {
    const float held = first + lane < n ? x[first + lane] : 0;
#pragma unroll
    for (int k = 0; k < warp_lanes; ++k) {
      const float element = row < m && first + k < n ? a[(first + k) * m + row] : 0;
      sum += element * __shfl_sync(0xffffffff, held, k);
    }
  }
  if (row < m) y[row] = sum;
}

// Each row is shared among gridDim.y threads, which add their parts to a y that starts at zero.
__global__ void split_rows(const float* a, const float* x, float* y, int m, int n) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m) return;
  const int first = n * blockIdx.y / gridDim.y;
  const int end = n * (blockIdx.y + 1) / gridDim.y;
  float sum = 0;
  for (int col = first; col < end; ++col) sum += a[col * m + row] * x[col];
  atomicAdd(&y[row], sum);
}
