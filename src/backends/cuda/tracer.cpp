#include "backends/cuda/tracer.hpp"

#include <memory>
#include <mutex>
#include <utility>

#include "backends/cuda/toolkit_library.hpp"
#include "backends/cupti.hpp"
#include "kernels/cuda_error.hpp"

namespace headroom::cuda {
namespace {

using cupti::success;
constexpr auto traced_kind = cupti::RecordKind::serial_kernel;
constexpr std::size_t buffer_bytes = std::size_t{1} << 16;

/// Its `library` is null if there is none.
const Cupti& tracing() {
  static const Cupti loaded = [] {
    void* library = nullptr;
    for (const std::string& path : toolkit_library_paths("cupti")) {
      if (library == nullptr) library = dlopen(path.c_str(), RTLD_NOW);
    }
    return Cupti{library};
  }();
  return loaded;
}

/// CUPTI's callbacks carry no pointer of ours, and may come on a thread of its own.
struct Longest {
  std::mutex mutex;
  std::uint64_t nanoseconds = 0;
  Seconds all_kernels{};
  std::optional<TracedKernel> kernel;
} longest;

void lend_buffer(std::uint8_t** buffer, std::size_t* bytes, std::size_t* most_records) {
  *buffer = new std::uint8_t[buffer_bytes]();
  *bytes = buffer_bytes;
  *most_records = 0;  // As many as fit.
}

TracedKernel kernel_in(const cupti::KernelRecord& record) {
  const std::uint32_t shared_bytes = record.static_shared_bytes + record.dynamic_shared_bytes;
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
  for (const void* next = nullptr; tracing().next_record(buffer, valid_bytes, &next) == success;) {
    const auto* const record = static_cast<const cupti::KernelRecord*>(next);
    if (record->kind != traced_kind || record->name == nullptr) continue;
    longest.all_kernels += Seconds{1e-9 * static_cast<double>(record->end - record->start)};
    if (record->end - record->start < longest.nanoseconds) continue;
    longest.nanoseconds = record->end - record->start;
    longest.kernel = kernel_in(*record);
  }
}

void stop_tracing() {
  tracing().disable(traced_kind);
  tracing().flush(cupti::forced_flush);
}

}  // namespace

std::optional<TracedKernel> trace_longest_kernel(const Launch& launch, cudaStream_t stream) {
  kernels::check_cuda(cudaStreamSynchronize(stream), "finish a kernel");
  if (tracing().library == nullptr ||
      tracing().register_buffers(lend_buffer, take_buffer) != success) {
    return std::nullopt;
  }
  longest.nanoseconds = 0;
  longest.all_kernels = {};
  longest.kernel.reset();
  if (tracing().enable(traced_kind) != success) return std::nullopt;
  try {
    launch();
    kernels::check_cuda(cudaStreamSynchronize(stream), "finish a traced kernel");
  } catch (...) {
    stop_tracing();
    throw;
  }
  stop_tracing();
  const std::lock_guard lock(longest.mutex);
  if (longest.kernel) longest.kernel->all_kernels = longest.all_kernels;
  return longest.kernel;
}

}  // namespace headroom::cuda
