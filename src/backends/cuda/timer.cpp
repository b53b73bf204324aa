#include "backends/cuda/timer.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>

#include "backends/cuda/device_code/memory.hpp"
#include "backends/cuda/device_code/timing.hpp"
#include "kernels/cuda_error.hpp"
#include "kernels/gpu_traits.hpp"
#include "kernels/integer_math.hpp"

namespace headroom::cuda {
namespace {

using kernels::check_cuda;

// Each timestamp is good to some tens of nanoseconds, so this keeps a clock within half a percent.
constexpr std::uint64_t shortest_clock_window_ns = 20'000;
// Replacement in L2 is not strictly least-recently-used, so one cacheful leaves survivors.
constexpr int cachefuls_to_evict = 3;

std::shared_ptr<CUevent_st> make_event() {
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreate(&event), "create an event");
  return {event, cudaEventDestroy};
}

Array make_other_data(cudaStream_t stream) {
  const std::int64_t bytes = kernels::round_up(
      cachefuls_to_evict * kernels::current_gpu_traits().l2_bytes, reread_block_bytes);
  return filled_array(DType::f32, bytes / size_of(DType::f32), Fill::random, 0, stream);
}

}  // namespace

Timer::Timer(cudaStream_t stream)
    : stream_(stream),
      sm_count_(kernels::current_gpu_traits().sm_count),
      other_data_(make_other_data(stream)),
      first_timestamp_(DType::u8, sizeof(Timestamp)),
      state_(allocate_pinned(sizeof(TimerState))),
      started_(make_event()),
      stopped_(make_event()) {
  *static_cast<TimerState*>(state_.get()) = {};
  time([] {}, {.is_cold = true});  // Loads the timer's own kernels.
}

Sample Timer::time(const Launch& launch, const SampleBatch& batch) {
  using Clock = std::chrono::steady_clock;
  // The blocking kernel starts later than this, so it holds at least while `elapsed` says so.
  const auto elapsed = [began = Clock::now()] {
    return Seconds{std::chrono::duration<double>(Clock::now() - began).count()};
  };
  auto* state = static_cast<TimerState*>(state_.get());
  state->nanoseconds = 0;
  queue_blocking_kernel(state, ++samples_, static_cast<std::uint64_t>(1e9 * batch.head_start.value),
                        stream_);
  // Reading leaves clean lines behind. Writing would charge their write-back to the timed kernel.
  if (batch.is_cold) reread(other_data_.data(), other_data_.bytes(), 1, stream_);
  queue_first_timestamp(first_timestamp_.data<Timestamp>(), stream_);
  check_cuda(cudaEventRecord(started_.get(), stream_), "start the timer");

  // The host is timed within its head start: later, a full queue makes it keep the GPU's pace.
  const Seconds before_launches = elapsed();
  std::int64_t queued = 0;
  do {
    launch();
  } while (++queued < batch.launches && elapsed() < batch.head_start);
  Sample sample{.host = (elapsed() - before_launches) / static_cast<double>(queued)};
  for (; queued < batch.launches; ++queued) launch();

  check_cuda(cudaEventRecord(stopped_.get(), stream_), "stop the timer");
  const auto launches = static_cast<double>(batch.launches);
  sample.overrun = std::max(elapsed() - batch.head_start, Seconds{}) / launches;
  queue_second_timestamp(first_timestamp_.data<Timestamp>(), state, sm_count_, stream_);
  std::atomic_ref(state->released_sample).store(samples_);
  check_cuda(cudaGetLastError(), "launch a timed kernel");
  check_cuda(cudaStreamSynchronize(stream_), "finish a timed kernel");

  float milliseconds = 0;
  check_cuda(cudaEventElapsedTime(&milliseconds, started_.get(), stopped_.get()), "read the timer");
  sample.seconds = Seconds{1e-3 * milliseconds / launches};
  if (state->nanoseconds >= shortest_clock_window_ns) {
    sample.clock =
        Hertz{1e9 * static_cast<double>(state->cycles) / static_cast<double>(state->nanoseconds)};
  }
  return sample;
}

double share_taken_by_others(cudaStream_t stream) {
  const Array share(DType::f64, 1);
  queue_pause_watch(share.data<double>(), stream);
  return download<double>(share, stream);
}

}  // namespace headroom::cuda
