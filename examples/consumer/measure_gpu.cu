#include <headroom/headroom.hpp>
#include <iostream>

__global__ void saxpy(float a, const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

int main() try {
  using namespace headroom;
  const int n = 1 << 26;
  float *x = nullptr, *y = nullptr;
  cudaMalloc(&x, n * sizeof(float));
  cudaMalloc(&y, n * sizeof(float));
  const Run run =
      measure([&](cudaStream_t stream) { saxpy<<<n / 256, 256, 0, stream>>>(2, x, y, n); },
              {.flops = Flops{2.0 * n}, .read = Bytes{8.0 * n}, .written = Bytes{4.0 * n}});
  std::cout << text_report(run);
  save_run(run, "saxpy.html");
} catch (const headroom::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
