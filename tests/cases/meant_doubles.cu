// headroom: orbit<<<n / 256, 256>>>(double2[n], 1e-3, 2048) --set n=2162688
__global__ void orbit(double2* state, double dt, int steps) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  double2 s = state[i];
#pragma unroll 64
  for (int step = 0; step < steps; ++step) {
    s.x += dt * s.y;
    s.y -= dt * s.x;
  }
  state[i] = s;
}
