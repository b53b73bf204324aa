#include "backends/cuda/tracer.hpp"

#include <memory>
#include <mutex>
#include <utility>

#include "backends/cuda/toolkit_library.hpp"
#include "kernels/cuda_error.hpp"

namespace headroom::cuda {
namespace {

constexpr int success = 0;
// Unlike CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, this kind leaves the kernels' code as it is.
constexpr std::uint32_t serialised_kernel_kind = 3;
constexpr std::size_t buffer_bytes = std::size_t{1} << 16;

using BufferRequested = void(std::uint8_t** buffer, std::size_t* bytes, std::size_t* most_records);
using BufferCompleted = void(void* context, std::uint32_t stream, std::uint8_t* buffer,
                             std::size_t bytes, std::size_t valid_bytes);

struct Cupti {
  SharedLibrary library = load_toolkit_library("cupti");
  int (*register_callbacks)(BufferRequested*, BufferCompleted*) =
      library.function<int(BufferRequested*, BufferCompleted*)>("cuptiActivityRegisterCallbacks");
  int (*enable)(std::uint32_t) = library.function<int(std::uint32_t)>("cuptiActivityEnable");
  int (*disable)(std::uint32_t) = library.function<int(std::uint32_t)>("cuptiActivityDisable");
  int (*flush)(std::uint32_t) = library.function<int(std::uint32_t)>("cuptiActivityFlushAll");
  int (*next_record)(std::uint8_t*, std::size_t, CuptiKernelRecord**) =
      library.function<int(std::uint8_t*, std::size_t, CuptiKernelRecord**)>(
          "cuptiActivityGetNextRecord");
};

const std::optional<Cupti>& cupti() {
  static const std::optional<Cupti> loaded = []() -> std::optional<Cupti> {
    try {
      return Cupti{};
    } catch (const UnavailableError&) {
      return std::nullopt;
    }
  }();
  return loaded;
}

/// CUPTI's callbacks carry no pointer of ours, and may come on a thread of its own.
struct Longest {
  std::mutex mutex;
  std::uint64_t nanoseconds = 0;
  std::optional<TracedKernel> kernel;
} longest;

void lend_buffer(std::uint8_t** buffer, std::size_t* bytes, std::size_t* most_records) {
  *buffer = new std::uint8_t[buffer_bytes]();
  *bytes = buffer_bytes;
  *most_records = 0;  // As many as fit.
}

TracedKernel kernel_in(const CuptiKernelRecord& record) {
  const int shared_bytes = record.static_shared_bytes + record.dynamic_shared_bytes;
  return {.name = readable_kernel_name(record.name),
          .launch = {.grid = {record.grid[0], record.grid[1], record.grid[2]},
                     .block = {record.block[0], record.block[1], record.block[2]},
                     .registers = record.registers,
                     .shared_memory = Bytes{static_cast<double>(shared_bytes)}}};
}

void take_buffer(void* /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                 std::size_t /*bytes*/, std::size_t valid_bytes) {
  const std::unique_ptr<std::uint8_t[]> owner(buffer);
  const std::lock_guard lock(longest.mutex);
  CuptiKernelRecord* record = nullptr;
  while (cupti()->next_record(buffer, valid_bytes, &record) == success) {
    if (record->kind != serialised_kernel_kind || record->name == nullptr) continue;
    if (record->end - record->start < longest.nanoseconds) continue;
    longest.nanoseconds = record->end - record->start;
    longest.kernel = kernel_in(*record);
  }
}

void stop_tracing() {
  constexpr std::uint32_t forced = 1;
  cupti()->disable(serialised_kernel_kind);
  cupti()->flush(forced);
}

}  // namespace

std::optional<TracedKernel> trace_longest_kernel(const Launch& launch, cudaStream_t stream) {
  kernels::check_cuda(cudaStreamSynchronize(stream), "finish a kernel");
  if (!cupti() || cupti()->register_callbacks(lend_buffer, take_buffer) != success) {
    return std::nullopt;
  }
  longest.nanoseconds = 0;
  longest.kernel.reset();
  if (cupti()->enable(serialised_kernel_kind) != success) return std::nullopt;
  try {
    launch();
    kernels::check_cuda(cudaStreamSynchronize(stream), "finish a traced kernel");
  } catch (...) {
    stop_tracing();
    throw;
  }
  stop_tracing();
  const std::lock_guard lock(longest.mutex);
  return longest.kernel;
}

}  // namespace headroom::cuda
