// Small programs to trace, each with one fault or one hazard. usage: workloads NAME [NUMBER...]
#include <dlfcn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace {

__device__ long now() {
  long nanoseconds = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds;
}

__global__ void spin(long nanoseconds) {
  for (const long start = now(); now() - start < nanoseconds;) {
  }
}

__global__ void scatter(float* data, int steps) {
  float table[256] = {};
  for (int i = 0; i < steps; ++i) table[(i * 37 + threadIdx.x) % 256] += data[i % 64];
  data[64 + threadIdx.x] = table[steps % 256];
}

constexpr long microsecond = 1000;
std::vector<long> numbers;

int sm_count() {
  int count = 0;
  cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0);
  return count;
}

template <class T = float>
T* allocate(std::size_t bytes) {
  T* data = nullptr;
  cudaMalloc(&data, bytes);
  cudaMemset(data, 0, bytes);
  return data;
}

void repeat(long times, const std::function<void()>& step) {
  for (long i = 0; i < times; ++i) step();
  cudaDeviceSynchronize();
}

void healthy() {
  repeat(100, [sms = sm_count()] { spin<<<sms, 256>>>(200 * microsecond); });
}

/// Prints the microseconds that a step took: a launch of `numbers[1]` ns, and a wait if asked.
void time_steps(const std::function<void()>& launch) {
  repeat(100, launch);
  const auto start = std::chrono::steady_clock::now();
  repeat(numbers.at(0), [&] {
    launch();
    if (numbers.size() > 2) cudaDeviceSynchronize();
  });
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  std::printf("%.3f\n", time.count() / static_cast<double>(numbers[0]));
}

/// An f32 product of side `side`, by a cuBLAS that is loaded after CUDA has started.
std::function<void()> late_gemm(int side) {
  auto* const data = allocate(3UL * side * side * sizeof(float));
  void* const cublas =
      dlopen(("libcublas.so." + std::to_string(CUDART_VERSION / 1000)).c_str(), RTLD_NOW);
  if (cublas == nullptr) std::exit(1);
  void* handle = nullptr;
  reinterpret_cast<int (*)(void**)>(dlsym(cublas, "cublasCreate_v2"))(&handle);
  using Gemm = int(void*, int, int, int, int, int, const float*, float*, int, float*, int,
                   const float*, float*, int);
  auto* const gemm = reinterpret_cast<Gemm*>(dlsym(cublas, "cublasSgemm_v2"));
  return [=] {
    const float one = 1;
    float* const b = data + side * side;
    gemm(handle, 0, 0, side, side, side, &one, data, side, b, side, &one, b + side * side, side);
  };
}

void streams() {
  std::vector<cudaStream_t> all(4);
  for (cudaStream_t& stream : all) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  repeat(20, [&] {
    for (cudaStream_t stream : all) spin<<<8, 256, 0, stream>>>(1000 * microsecond);
  });
}

void replay(int kernels, long nanoseconds, long times) {
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  for (int i = 0; i < kernels; ++i) spin<<<sm_count(), 256, 0, stream>>>(nanoseconds);
  cudaGraph_t captured = nullptr;
  cudaStreamEndCapture(stream, &captured);
  cudaGraphExec_t runnable = nullptr;
  cudaGraphInstantiate(&runnable, captured);
  repeat(times, [&] { cudaGraphLaunch(runnable, stream); });
}

/// As Python's multiprocessing does it.
void workers() {
  for (int i = 0; i < 2; ++i) {
    if (fork() != 0) continue;
    healthy();
    _exit(0);
  }
  while (wait(nullptr) > 0) {
  }
}

void transfers() {
  std::vector<char> pageable(64 << 20, 1);
  auto* const data = allocate<char>(pageable.size());
  repeat(5, [&] {
    cudaMemcpy(data, pageable.data(), pageable.size(), cudaMemcpyDefault);
    spin<<<sm_count(), 256>>>(200 * microsecond);
  });
}

void tail() {
  int resident = 0;
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, spin, 256, 0);
  repeat(20, [&] { spin<<<sm_count() * resident + 1, 256>>>(200 * microsecond); });
}

const std::map<std::string, std::function<void()>> workloads{
    {"healthy", healthy},
    {"streams", streams},
    {"graph", [] { replay(10, 50 * microsecond, 30); }},
    {"workers", workers},
    {"launch-bound", [] { repeat(5000, [] { spin<<<1, 32>>>(0); }); }},
    {"too-few-threads", [] { repeat(20, [] { spin<<<2, 128>>>(500 * microsecond); }); }},
    {"low-occupancy",
     [] { repeat(20, [] { spin<<<60 * sm_count(), 32, 40'000>>>(20 * microsecond); }); }},
    {"wave-quantization", tail},
    {"local-memory",
     [] { repeat(20, [data = allocate(4096)] { scatter<<<64 * sm_count(), 256>>>(data, 100); }); }},
    {"gpu-idle",
     [] {
       repeat(20, [] {
         spin<<<sm_count(), 256>>>(200 * microsecond);
         usleep(5000);
       });
     }},
    {"slow-transfer", transfers},
    {"late-cublas", [] { repeat(5, late_gemm(512)); }},
    {"signal",
     [] {
       healthy();
       if (numbers.at(0) == SIGKILL) usleep(300'000);  // It gives no warning.
       std::raise(static_cast<int>(numbers[0]));
     }},
    {"reset",
     [] {
       repeat(2, [] {
         healthy();
         cudaDeviceReset();
       });
     }},
    {"nothing", [] { cudaFree(nullptr); }},
    {"megabytes-after",
     [] {
       replay(1000, 0, numbers.at(0) / 1000);
       rusage usage{};
       getrusage(RUSAGE_SELF, &usage);
       std::printf("%ld\n", usage.ru_maxrss * 1024 / 1'000'000);
     }},
    {"time-kernels", [] { time_steps([sms = sm_count()] { spin<<<sms, 256>>>(numbers.at(1)); }); }},
    {"time-gemms", [] { time_steps(late_gemm(static_cast<int>(numbers.at(1)))); }},
};

}  // namespace

int main(int count, char** words) {
  for (int i = 2; i < count; ++i) numbers.push_back(std::stol(words[i]));
  workloads.at(words[1])();
  return 0;
}
