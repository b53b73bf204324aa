// Times the faults of whole programs, each before and after its cure, for docs/findings.md.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <vector>

namespace {

__global__ void scale(float* data, int count) {
  const auto i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i < count) data[i] *= 0.5f;
}

/// The median of several tries, in milliseconds, until the GPU has finished.
double time_of(const std::function<void()>& work) {
  std::vector<double> times;
  for (int i = 0; i < 9; ++i) {
    const auto start = std::chrono::steady_clock::now();
    work();
    cudaDeviceSynchronize();
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    times.push_back(time.count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void compare(const char* name, const std::function<void()>& before,
             const std::function<void()>& after) {
  const double slow = time_of(before);
  const double fast = time_of(after);
  std::printf("%s\t%.2f ms, then %.2f ms: %.2fx\n", name, slow, fast, slow / fast);
}

}  // namespace

int main() {
  constexpr int count = 16 << 20;
  constexpr std::size_t bytes = count * sizeof(float);
  float* data = nullptr;
  float* pinned = nullptr;
  cudaStream_t stream = nullptr;
  cudaMalloc(&data, bytes);
  cudaMemset(data, 0, bytes);
  cudaMallocHost(&pinned, bytes);
  cudaStreamCreate(&stream);

  const auto small_launches = [&] {
    for (int i = 0; i < 1000; ++i) scale<<<1, 256, 0, stream>>>(data + 256 * i, 256);
  };
  cudaGraph_t captured = nullptr;
  cudaGraphExec_t graph = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  small_launches();
  cudaStreamEndCapture(stream, &captured);
  cudaGraphInstantiate(&graph, captured);
  compare("1000 small launches, then a graph", small_launches,
          [&] { cudaGraphLaunch(graph, stream); });
  compare("1000 small launches, then one", small_launches,
          [&] { scale<<<1000, 256, 0, stream>>>(data, 256'000); });

  const auto steps = [&](bool reads_each) {
    float value = 0;
    for (int i = 0; i < 100; ++i) {
      scale<<<count / 256, 256>>>(data, count);
      if (reads_each || i == 99) cudaMemcpy(&value, data, sizeof value, cudaMemcpyDefault);
    }
  };
  compare(
      "100 steps that each read a result, then the last alone", [&] { steps(true); },
      [&] { steps(false); });

  const std::vector<float> pageable(count, 1);
  compare(
      "64 MiB uploaded from pageable memory, then pinned",
      [&] { cudaMemcpy(data, pageable.data(), bytes, cudaMemcpyDefault); },
      [&] { cudaMemcpy(data, pinned, bytes, cudaMemcpyDefault); });
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}
