// headroom: add_bias<<<4, 256>>>(float[1024], float[1024])
__global__ void add_bias(float* values, const float* bias) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  values[i] += bias[i];
}
