// headroom: gather<<<n / 256, 256>>>(float[n], int[n] = integers(0, n), float[n]) --set n=64M
__global__ void gather(const float* table, const int* places, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = table[places[i]];
}
