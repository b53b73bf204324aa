// headroom: in_double<<<n / 256, 256>>>(float[n], float[n], 16)
// headroom: in_float<<<n / 256, 256>>>(float[n], float[n], 16)
// headroom: --set n=8M
__global__ void in_double(const float* in, float* out, int terms) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float x = in[i];
  float sum = 0;
  for (int k = 0; k < terms; ++k) sum += exp(-0.5 * x * k) / sqrt(1.0 + k + x * x);
  out[i] = sum;
}

__global__ void in_float(const float* in, float* out, int terms) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float x = in[i];
  float sum = 0;
  for (int k = 0; k < terms; ++k) sum += expf(-0.5f * x * k) / sqrtf(1.0f + k + x * x);
  out[i] = sum;
}
