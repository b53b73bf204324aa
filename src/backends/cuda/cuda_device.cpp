#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include <array>
#include <bit>
#include <variant>

#include "backends/backends.hpp"
#include "backends/callers_gpu.hpp"
#include "backends/cuda/context.hpp"
#include "backends/cuda/device_code/timing.hpp"
#include "backends/cuda/nvml.hpp"
#include "backends/cuda/probes.hpp"
#include "backends/cuda/races/races.hpp"
#include "backends/cuda/timer.hpp"
#include "backends/cuda/tracer.hpp"
#include "backends/cuda/yardsticks.hpp"
#include "kernels/cuda_error.hpp"
#include "model/format.hpp"
#include "model/gpu_uuid.hpp"
#include "model/peaks.hpp"

namespace headroom {
namespace cuda {
namespace {

using kernels::check_cuda;

constexpr Capability oldest_capability{7, 5};

std::string version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

int driver_cuda_version() {
  int version = 0;
  check_cuda(cudaDriverGetVersion(&version), "read the driver's version");
  return version;
}

void require_gpu(int ordinal) {
  const int count = count_cuda_devices();
  if (ordinal >= 0 && ordinal < count) return;
  throw UnavailableError(
      fmt::format("there is no cuda:{}; the last GPU here is cuda:{}", ordinal, count - 1));
}

std::optional<Nvml> open_nvml(int ordinal) {
  std::array<char, 32> bus_id{};
  check_cuda(cudaDeviceGetPCIBusId(bus_id.data(), bus_id.size(), ordinal), "find the GPU's bus");
  try {
    return Nvml(bus_id.data());
  } catch (const UnavailableError&) {
    return std::nullopt;
  }
}

DeviceRecord read_record(int ordinal, const std::optional<Nvml>& nvml) {
  cudaDeviceProp properties{};
  check_cuda(cudaGetDeviceProperties(&properties, ordinal), "read the GPU's properties");
  const auto clock = [ordinal](cudaDeviceAttr which) {
    int kilohertz = 0;
    check_cuda(cudaDeviceGetAttribute(&kilohertz, which, ordinal), "read the GPU's clocks");
    return Hertz{1e3 * kilohertz};
  };
  const auto driver = nvml ? nvml->driver_version() : std::nullopt;
  DeviceRecord record{
      .name = properties.name,
      .kind = DeviceKind::cuda,
      .ordinal = ordinal,
      .uuid = uuid_text(std::bit_cast<std::array<unsigned char, 16>>(properties.uuid)),
      .driver = driver.value_or("CUDA " + version_text(driver_cuda_version())),
      .spec = {.capability = Capability{properties.major, properties.minor},
               .processors = properties.multiProcessorCount,
               .clock = clock(cudaDevAttrClockRate),
               .bus_bits = properties.memoryBusWidth,
               // For every kind of memory, CUDA reports the clock at which a pin moves two bits.
               .pin_bits_per_second = 2 * clock(cudaDevAttrMemoryClockRate).value,
               .memory = Bytes{static_cast<double>(properties.totalGlobalMem)},
               .l2 = Bytes{static_cast<double>(properties.l2CacheSize)},
               .power_limit = nvml ? nvml->power_limit() : std::nullopt}};
  // A GPU that shares the host's memory may report neither.
  if (record.spec.bus_bits == 0) record.spec.bus_bits.reset();
  if (record.spec.pin_bits_per_second == 0) record.spec.pin_bits_per_second.reset();
  if (record.spec.capability < oldest_capability) {
    throw UnavailableError(fmt::format(
        "{} has capability {}, and measuring needs {} or later; peak and explain work for any GPU",
        record.name, to_text(*record.spec.capability), to_text(oldest_capability)));
  }
  return record;
}

// NVML reports the host's process ids, not a container's, so ours is known only by its context.
unsigned count_other_processes(int ordinal, const std::optional<Nvml>& nvml) {
  const unsigned all = nvml ? nvml->compute_processes() : 0;
  return all > 0 && process_has_opened(ordinal) ? all - 1 : all;
}

/// The flags of a new stream, or else one that exists.
using StreamChoice = std::variant<unsigned, cudaStream_t>;

std::shared_ptr<CUstream_st> open_stream(const DeviceRecord& gpu, StreamChoice choice) {
  check_cuda(cudaSetDevice(*gpu.ordinal), "open the GPU");
  if (compiled_capability() == 0) {
    throw UnavailableError(
        fmt::format("this build has no code for {}; build again with CMAKE_CUDA_ARCHITECTURES={}{}",
                    gpu.name, gpu.spec.capability->major, gpu.spec.capability->minor));
  }
  if (const auto* borrowed = std::get_if<cudaStream_t>(&choice)) {
    return {*borrowed, [](cudaStream_t) {}};
  }
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, std::get<unsigned>(choice)), "create a stream");
  return {stream, cudaStreamDestroy};
}

/// Its probes and races must not outlive it.
class CudaDevice final : public Device {
 public:
  CudaDevice(int ordinal, StreamChoice stream)
      : ordinal_(ordinal),
        nvml_(open_nvml(ordinal)),
        record_(read_record(ordinal, nvml_)),
        other_processes_(count_other_processes(ordinal, nvml_)),
        may_trace_(std::holds_alternative<unsigned>(stream)),
        stream_(open_stream(record_, stream)),
        timer_(stream_.get()) {}

  void* stream() const override { return stream_.get(); }

  DeviceRecord describe() const override { return record_; }

  double share_taken_by_others() override {
    make_current();
    return cuda::share_taken_by_others(stream_.get());
  }

  std::vector<std::string> warnings() override {
    // In a container NVML may list no process at all, so the GPU is asked as well.
    const double taken = share_taken_by_others();
    const bool is_contended = taken > noticeable_share;
    if (other_processes_ == 0 && !is_contended) return {};
    return {fmt::format(
        "Another process is using cuda:{}{}, so timings may be slow and noisy; see nvidia-smi.",
        ordinal_, is_contended ? fmt::format(" and takes {} of its time", percent(taken)) : "")};
  }

  Bytes free_memory() const override {
    make_current();
    return free_device_memory();
  }

  std::vector<Probe> probes() override {
    make_current();
    DeviceRecord completed = record_;
    complete_from_catalogue(completed);
    return probes_for(completed.peaks, timer_, stream_.get());
  }

  Race prepare(const Problem& problem, const RaceOptions& options) override {
    make_current();
    switch (problem.op) {
      case Op::gemv:
        return gemv_race(problem, context());
      case Op::transpose:
      case Op::permute:
        return permute_race(problem, context());
      case Op::gemm:
        return gemm_race(problem, options, context());
      case Op::fma:
        return fma_race(problem, stream_.get());
      default:
        throw InputError(
            fmt::format("there is no {} benchmark; choose gemv, transpose, permute, gemm or fma",
                        name_of(problem.op)));
    }
  }

  Race::Candidate yardstick(const Work& work) override {
    make_current();
    return yardstick_with_buffers(work, stream_.get());
  }

  Sample time(const Launch& launch, const SampleBatch& batch) override {
    make_current();
    return timer_.time(launch, batch);
  }

  std::optional<TracedKernel> trace(const Launch& launch) override {
    if (!may_trace_) return std::nullopt;
    make_current();
    return trace_longest_kernel(launch, stream_.get());
  }

  PowerState power_state() const override { return nvml_ ? nvml_->power_state() : PowerState{}; }

 private:
  void make_current() const { check_cuda(cudaSetDevice(ordinal_), "select the GPU"); }

  /// cuBLAS is slow to load, so it waits for the first race that wants it.
  RaceContext context() {
    if (context_) return *context_;
    context_ = RaceContext{.stream = stream_.get()};
    try {
      context_->cublas.emplace(stream_.get());
    } catch (const UnavailableError& error) {
      context_->why_no_cublas = error.what();
    }
    return *context_;
  }

  int ordinal_;
  std::optional<Nvml> nvml_;
  DeviceRecord record_;
  unsigned other_processes_;
  bool may_trace_;
  std::shared_ptr<CUstream_st> stream_;
  Timer timer_;
  std::optional<RaceContext> context_;
};

}  // namespace
}  // namespace cuda

int count_cuda_devices() {
  // With no driver at all, CUDA's own message would blame the driver's version.
  const int driver = cuda::driver_cuda_version();
  if (driver == 0) throw UnavailableError("no NVIDIA driver was found");
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    throw UnavailableError(fmt::format(
        "the NVIDIA driver supports CUDA {} but this build uses {}; update the driver, or build "
        "with an older toolkit",
        cuda::version_text(driver), cuda::version_text(CUDART_VERSION)));
  }
  if (status == cudaErrorNoDevice || (status == cudaSuccess && count == 0)) {
    throw UnavailableError(
        "the NVIDIA driver shows no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
  }
  kernels::check_cuda(status, "list the GPUs");
  return count;
}

std::unique_ptr<Device> open_cuda(int ordinal) {
  cuda::require_gpu(ordinal);
  return std::make_unique<cuda::CudaDevice>(ordinal, unsigned{cudaStreamNonBlocking});
}

std::unique_ptr<Device> open_callers_gpu(std::optional<CUstream_st*> stream) {
  count_cuda_devices();
  int ordinal = 0;
  kernels::check_cuda(cudaGetDevice(&ordinal), "find the current GPU");
  kernels::check_cuda(cudaDeviceSynchronize(), "finish the work that was queued before");
  cudaGetLastError();  // An error that the caller left unread is not one of ours.
  if (!stream) return std::make_unique<cuda::CudaDevice>(ordinal, unsigned{cudaStreamDefault});
  // Only the CPU has a null stream.
  return std::make_unique<cuda::CudaDevice>(ordinal,
                                            *stream == nullptr ? cudaStreamLegacy : *stream);
}

CurrentGpu::CurrentGpu(int ordinal) {
  int current = 0;
  if (cudaGetDevice(&current) == cudaSuccess && current == ordinal) return;
  cuda::require_gpu(ordinal);
  // To go back to a GPU that the thread never used would open it, which takes memory there.
  if (cuda::thread_has_context()) previous_ = current;
  kernels::check_cuda(cudaSetDevice(ordinal), "select the GPU");
}

CurrentGpu::~CurrentGpu() {
  if (previous_) cudaSetDevice(*previous_);
}

}  // namespace headroom
