// headroom: by_lane<<<n / 256, 256>>>(float[n], 1024)
// headroom: by_warp<<<n / 256, 256>>>(float[n], 1024)
// headroom: --set n=4M
__device__ float iterate(int element, float v, int steps) {
  if (element % 2 == 0) {
#pragma unroll 32
    for (int step = 0; step < steps; ++step) v = fmaf(v, 0.99f, 0.01f);
  } else {
#pragma unroll 32
    for (int step = 0; step < steps; ++step) v = fmaf(v, -v, 0.2f);
  }
  return v;
}

__global__ void by_lane(float* data, int steps) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  data[i] = iterate(i, data[i], steps);
}

// One warp takes the even elements of 64, and the next the odd ones.
__global__ void by_warp(float* data, int steps) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  const int i = thread / 64 * 64 + thread % 32 * 2 + thread / 32 % 2;
  data[i] = iterate(i, data[i], steps);
}
