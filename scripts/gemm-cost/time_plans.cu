// usage: time_gemm_plans [SHAPES [SEED]] > TIMINGS
//
// Times the likeliest plans of random shapes, from a cold L2. There are too many for Headroom's own
// sampler, so each gets a few samples in a row, all queued at once.
#include <algorithm>
#include <cmath>
#include <iostream>
#include <map>
#include <random>
#include <vector>

#include "kernels/cuda_error.hpp"
#include "kernels/gemm/cost.hpp"
#include "kernels/gemm/cuda/launch.hpp"
#include "timings.hpp"

namespace headroom::kernels {
namespace {

constexpr std::size_t operand_bytes = std::size_t{1} << 30;
constexpr std::size_t scratch_bytes = 5 * operand_bytes;
constexpr int samples = 5;

/// Near 1 in f16 and f32 alike, with random signs and fractions, which draw power as real data do.
__global__ void fill(unsigned* words, std::size_t count) {
  for (std::size_t i = blockIdx.x * 256 + threadIdx.x; i < count; i += gridDim.x * 256) {
    const std::uint64_t bits = i * 0x9e3779b97f4a7c15;
    words[i] = ((bits ^ bits >> 31) * 0xd6e8feb86659fd93 >> 32 & 0x83ff87ff) | 0x3c003800;
  }
}

/// Then it waits, so that the host has queued the product and the GPU has cooled.
__global__ void evict(uint4* other, std::size_t count, long long rest_cycles) {
  unsigned sum = 0;
  for (std::size_t i = blockIdx.x * 256 + threadIdx.x; i < count; i += gridDim.x * 256)
    sum ^= other[i].x;
  if (sum == 1) other->y = sum;
  const long long end = clock64() + rest_cycles;
  while (blockIdx.x + threadIdx.x == 0 && clock64() < end) {
  }
}

void* allocate(std::size_t bytes) {
  void* memory = nullptr;
  check_cuda(cudaMalloc(&memory, bytes), "allocate");
  fill<<<1024, 256>>>(static_cast<unsigned*>(memory), bytes / sizeof(unsigned));
  return memory;
}

class PlanTimer {
 public:
  explicit PlanTimer(unsigned seed) : random_(seed) {
    for (cudaEvent_t& event : events_) check_cuda(cudaEventCreate(&event), "create an event");
  }

  /// In turn: aligned products, the layers of language models, batches, unaligned ones and f32.
  GemmCall random_call(int turn) {
    std::int64_t batch = 1;
    std::int64_t m = between(128, 16384) / 8 * 8;
    std::int64_t n = between(128, 16384) / 8 * 8;
    std::int64_t k = between(128, 16384) / 8 * 8;
    bool a_k_major = random_() % 2 == 0;
    bool b_k_major = random_() % 2 == 0;
    GemmType type = GemmType::f16;
    const auto redraw = [&](double least, double most, int unit) {
      for (std::int64_t* size : {&m, &n, &k}) *size = round_up(between(least, most), unit);
    };
    if (turn % 10 == 3) redraw(128, 12000, 128);
    if (turn % 20 == 2) {  // A small output of a long sum.
      redraw(64, 1024, 64);
      k = round_up(between(16384, 400'000), 64);
    }
    if (turn % 10 == 4 || turn % 10 == 5) {
      redraw(1500, 20000, 256);
      m = random_() % 2 == 0 ? between(4, 1024) : std::int64_t{4} << random_() % 9;
      a_k_major = b_k_major = true;
    } else if (turn % 10 == 6 || turn % 10 == 1) {
      redraw(turn % 10 == 6 ? 12 : 100, 1200, random_() % 2 == 0 ? 1 : 16);
      if (turn % 10 == 1)
        (random_() % 2 == 0 ? k : n) = std::int64_t{32} << random_() % 3;  // Heads.
      batch = ceil_div(between(4e6, 1.5e8), m * n + n * k + m * k);
      if (random_() % 5 == 0) type = GemmType::f32;
    } else if (turn % 10 == 7) {
      redraw(16, 8000, 1);
    } else if (turn % 10 > 7) {
      redraw(64, 16000, random_() % 2 == 0 ? 1 : 8);
      type = GemmType::f32;
    }
    const auto matrix = [&](void* data, std::int64_t rows, std::int64_t cols) {
      return GemmMatrix{data, rows, cols, cols, batch > 1 ? rows * cols : 0, type};
    };
    return {{matrix(a_, a_k_major ? m : k, a_k_major ? k : m), a_k_major},
            {matrix(b_, b_k_major ? n : k, b_k_major ? k : n), b_k_major},
            {matrix(c_, m, n), 1, 0},
            batch};
  }

  /// The best by today's model, of many tiles, and the best of each kernel unless it is hopeless.
  std::vector<GemmPlan> likely_plans(const GemmShape& shape) const {
    std::multimap<double, GemmPlan> ranked;
    for (const GemmPlan& plan : list_gemm_plans(shape, gpu, best_gemm_engine(gpu))) {
      ranked.emplace(estimated_nanoseconds(shape, gpu, plan), plan);
    }
    const double least = ranked.begin()->first;
    const double most_plans = std::clamp(4e6 / least, 5.0, 40.0);
    std::map<std::tuple<bool, bool, int, int>, int> of_tile;
    std::map<int, int> of_kernel;
    std::vector<GemmPlan> plans;
    for (const auto& [time, plan] : ranked) {
      const bool is_likely =
          static_cast<double>(plans.size()) < most_plans && time < 1.5 * least &&
          of_tile[{plan.is_direct(), plan.transposed, plan.tile_rows, plan.tile_cols}]++ < 5;
      const bool is_first = of_kernel[plan.is_direct() ? plan.tile_rows : 0]++ == 0;
      if (is_likely || (is_first && time < 3 * least)) plans.push_back(plan);
    }
    return plans;
  }

  /// The first launch only brings the kernel's code into the caches.
  double nanoseconds(const GemmCall& call, const GemmPlan& plan) const {
    const auto rest = static_cast<long long>(estimated_nanoseconds(call.shape(), gpu, plan));
    launch_gemm(call, plan, scratch_, nullptr);
    for (int i = 0; i < samples; ++i) {
      evict<<<1024, 256>>>(other_, 2 * gpu.l2_bytes / sizeof(uint4), 40'000 + rest);
      cudaEventRecord(events_[2 * i]);
      launch_gemm(call, plan, scratch_, nullptr);
      cudaEventRecord(events_[2 * i + 1]);
    }
    check_cuda(cudaDeviceSynchronize(), "time a plan");
    float times[samples];
    for (int i = 0; i < samples; ++i)
      cudaEventElapsedTime(&times[i], events_[2 * i], events_[2 * i + 1]);
    std::ranges::sort(times);
    return 1e6 * times[samples / 2];
  }

  GpuTraits gpu = current_gemm_traits();

 private:
  /// Even in the logarithm.
  std::int64_t between(double least, double most) {
    return std::llround(least * std::pow(most / least, std::uniform_real_distribution{}(random_)));
  }

  std::mt19937 random_;
  cudaEvent_t events_[2 * samples]{};
  void* a_ = allocate(operand_bytes);
  void* b_ = allocate(operand_bytes);
  void* c_ = allocate(operand_bytes);
  void* scratch_ = allocate(scratch_bytes);
  uint4* other_ = static_cast<uint4*>(allocate(2 * gpu.l2_bytes));
};

}  // namespace
}  // namespace headroom::kernels

int main(int count, char** words) try {
  using namespace headroom::kernels;
  PlanTimer timer(count > 2 ? std::stoi(words[2]) : 1);
  write_fields(std::cout, timer.gpu);
  for (int turn = 0; turn < (count > 1 ? std::stoi(words[1]) : 600); ++turn) {
    const GemmCall call = timer.random_call(turn);
    write_fields(std::cout << '\n', call.shape());
    for (const GemmPlan& plan : timer.likely_plans(call.shape())) {
      std::cout << key_of(plan) << ' ' << std::llround(timer.nanoseconds(call, plan)) << ' ';
    }
  }
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
