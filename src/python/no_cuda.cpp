#include <stdexcept>

#include "python/gpu.hpp"

// Without CUDA, KernelCall has already refused an array on a GPU.
namespace headroom::python {

void permute_on_gpu(const UntypedTensor& /*input*/, const UntypedTensor& /*output*/,
                    const PerAxis& /*order*/, CUstream_st* /*stream*/) {
  throw std::logic_error("a GPU was selected in a build without CUDA");
}

void multiply_on_gpu(const Products& /*products*/, KernelCall& /*call*/) {
  throw std::logic_error("a GPU was selected in a build without CUDA");
}

}  // namespace headroom::python
