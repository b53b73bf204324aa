#pragma once

#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "kernels/cuda_error.hpp"

namespace headroom::test {

using kernels::check_cuda;

/// Reports skipped where there is no GPU.
class GpuTest : public testing::Test {
 protected:
  void SetUp() override {
    int count = 0;
    if (cudaGetDeviceCount(&count) != cudaSuccess || count == 0) GTEST_SKIP() << "needs a GPU";
  }
};

inline bool gpu_has_free(std::size_t bytes) {
  std::size_t free = 0;
  std::size_t total = 0;
  check_cuda(cudaMemGetInfo(&free, &total), "read the free memory");
  return free >= bytes;
}

/// Device memory between two guard bands. It starts with every bit set, which is a NaN in each
/// floating-point type, so a stray read spoils the result and a stray write spoils the guard.
template <class T>
class GuardedBuffer {
 public:
  /// `data()` lies `offset` elements past a 256-byte boundary.
  explicit GuardedBuffer(std::int64_t count, int offset = 0)
      : bytes_(count * sizeof(T)), lead_(guard_bytes + offset * sizeof(T)) {
    void* memory = nullptr;
    check_cuda(cudaMalloc(&memory, lead_ + bytes_ + guard_bytes), "allocate a test buffer");
    memory_ = {static_cast<unsigned char*>(memory), cudaFree};
    check_cuda(cudaMemset(memory, poison, lead_ + bytes_ + guard_bytes), "poison a test buffer");
  }

  explicit GuardedBuffer(const std::vector<T>& values, int offset = 0)
      : GuardedBuffer(std::ssize(values), offset) {
    check_cuda(cudaMemcpy(data(), values.data(), bytes_, cudaMemcpyHostToDevice), "upload");
  }

  T* data() const { return reinterpret_cast<T*>(memory_.get() + lead_); }

  /// Waits for the default stream, and so for every blocking stream.
  std::vector<T> download() const {
    std::vector<T> values(bytes_ / sizeof(T));
    check_cuda(cudaMemcpy(values.data(), data(), bytes_, cudaMemcpyDeviceToHost), "download");
    return values;
  }

  bool guards_intact() const {
    return is_poison(0, lead_) && is_poison(lead_ + bytes_, guard_bytes);
  }

 private:
  static constexpr std::size_t guard_bytes = 1024;
  static constexpr unsigned char poison = 0xff;

  bool is_poison(std::size_t first, std::size_t count) const {
    std::vector<unsigned char> band(count);
    check_cuda(cudaMemcpy(band.data(), memory_.get() + first, count, cudaMemcpyDeviceToHost),
               "read a guard band");
    return band == std::vector<unsigned char>(count, poison);
  }

  std::size_t bytes_;
  std::size_t lead_;
  std::shared_ptr<unsigned char> memory_;
};

inline std::shared_ptr<CUstream_st> make_stream() {
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreate(&stream), "create a stream");
  return {stream, cudaStreamDestroy};
}

/// What `queue(stream)` launches, as a CUDA graph.
template <class Queue>
std::shared_ptr<CUgraphExec_st> capture(Queue queue) {
  const auto stream = make_stream();
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  check_cuda(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal), "begin a capture");
  queue(stream.get());
  check_cuda(cudaStreamEndCapture(stream.get(), &graph), "end a capture");
  check_cuda(cudaGraphInstantiate(&executable, graph), "instantiate a graph");
  cudaGraphDestroy(graph);
  return {executable, cudaGraphExecDestroy};
}

/// Runs such a graph to its end.
template <class Queue>
void run_as_graph(Queue queue) {
  const auto graph = capture(queue);
  const auto stream = make_stream();
  check_cuda(cudaGraphLaunch(graph.get(), stream.get()), "launch a graph");
  check_cuda(cudaStreamSynchronize(stream.get()), "finish a graph");
}

}  // namespace headroom::test
