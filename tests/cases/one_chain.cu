// headroom: settle<1><<<132, 128>>>(float[132 * 128 * 4], 40000)
// headroom: settle<4><<<132, 128>>>(float[132 * 128 * 4], 40000)

// One warp on each scheduler of an H100. A thread has four values, and takes `AtOnce` at a time.
template <int AtOnce>
__global__ void settle(float* data, int steps) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;
#pragma unroll 1
  for (int first = 0; first < 4; first += AtOnce) {
    float v[AtOnce];
    for (int k = 0; k < AtOnce; ++k) v[k] = data[(first + k) * threads + i];
#pragma unroll 100
    for (int step = 0; step < steps; ++step) {
      for (float& x : v) x = fmaf(x, 0.9999f, 1e-4f);
    }
    for (int k = 0; k < AtOnce; ++k) data[(first + k) * threads + i] = v[k];
  }
}
