// headroom: age<<<n / 256, 256>>>(float[n], int[n] = integers(0, 16)) --set n=4M
__global__ void age(float* data, const int* sizes) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int size = sizes[i];
  float v = data[i];
  for (int step = 0; step < size * size * size; ++step) v = fmaf(v, 0.99f, 0.01f);
  data[i] = v;
}
