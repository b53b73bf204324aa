#include "backends/cuda/array.hpp"

#include "backends/cuda/device_code/reference.hpp"
#include "kernels/cuda_error.hpp"

namespace headroom::cuda {

using kernels::check_cuda;

Array::Array(DType type, std::int64_t count) : type_(type), count_(count) {
  void* memory = nullptr;
  check_cuda(cudaMalloc(&memory, bytes()), "allocate device memory");
  memory_.reset(memory, cudaFree);
}

Array filled_array(DType type, std::int64_t count, Fill fill, std::uint64_t seed,
                   cudaStream_t stream) {
  Array array(type, count);
  if (fill == Fill::zeros) {
    check_cuda(cudaMemsetAsync(array.data(), 0, array.bytes(), stream), "clear an array");
  } else if (fill == Fill::wide && type == DType::f32) {
    fill_with_wide(array.data<float>(), count, seed, stream);
  } else {
    fill_with_random(array.elements(), seed, stream);
  }
  check_cuda(cudaGetLastError(), "fill an array");
  return array;
}

void poison(const Array& array, cudaStream_t stream) {
  check_cuda(cudaMemsetAsync(array.data(), 0xff, array.bytes(), stream), "poison an output");
}

void download(void* target, const Array& array, std::size_t bytes, cudaStream_t stream) {
  check_cuda(cudaGetLastError(), "launch a kernel");
  check_cuda(cudaMemcpyAsync(target, array.data(), bytes, cudaMemcpyDeviceToHost, stream),
             "finish a kernel");
  check_cuda(cudaStreamSynchronize(stream), "finish a kernel");
}

std::vector<Variant> holding(std::vector<Variant> variants, const std::vector<Array>& arrays) {
  for (Variant& variant : variants) {
    variant.launch = [launch = std::move(variant.launch), arrays] { launch(); };
  }
  return variants;
}

std::shared_ptr<void> allocate_pinned(std::size_t bytes) {
  void* memory = nullptr;
  check_cuda(cudaHostAlloc(&memory, bytes, cudaHostAllocMapped), "allocate pinned host memory");
  return {memory, cudaFreeHost};
}

Bytes free_device_memory() {
  std::size_t free = 0;
  std::size_t total = 0;
  check_cuda(cudaMemGetInfo(&free, &total), "read the free memory");
  return Bytes{static_cast<double>(free)};
}

}  // namespace headroom::cuda
