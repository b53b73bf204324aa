// headroom: blend<<<n / 256, 256>>>(float4[n], float4[n], float4[n], {0.25f, n}) --set n=16M
#include <cstdio>
#include <vector>

struct Mix {
  float weight;
  int count;
};

__host__ __device__ inline float mixed(float a, float b, float weight) {
  return a + weight * (b - a);
}

__global__ void blend(const float4* a, const float4* b, float4* out, Mix mix) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= mix.count) return;
  const float4 u = a[i], v = b[i];
  const float w = mix.weight;
  out[i] = {mixed(u.x, v.x, w), mixed(u.y, v.y, w), mixed(u.z, v.z, w), mixed(u.w, v.w, w)};
}

int main() {
  std::vector<float4> host(256, float4{1, 2, 3, 4});
  float4* device = nullptr;
  cudaMalloc(&device, 3 * 256 * sizeof(float4));
  cudaMemcpy(device, host.data(), 256 * sizeof(float4), cudaMemcpyHostToDevice);
  cudaMemset(device + 256, 0, 256 * sizeof(float4));
  blend<<<1, 256>>>(device, device + 256, device + 512, {0.25f, 256});
  cudaMemcpy(host.data(), device + 512, 256 * sizeof(float4), cudaMemcpyDeviceToHost);
  std::printf("%g\n", host[0].x);
  return cudaFree(device);
}
