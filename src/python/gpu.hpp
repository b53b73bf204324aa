#pragma once

#include "python/products.hpp"

// The library's GPU kernels, for code that builds without CUDA's headers.
namespace headroom::python {

void permute_on_gpu(const UntypedTensor& input, const UntypedTensor& output, const PerAxis& order,
                    CUstream_st* stream);

/// `call` gives the stream and the workspace.
void multiply_on_gpu(const Products& products, KernelCall& call);

}  // namespace headroom::python
