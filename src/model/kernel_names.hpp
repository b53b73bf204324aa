#pragma once

#include <string>
#include <string_view>

namespace headroom {

/// A kernel's symbol as a programmer would name it: no return type and no parameters.
std::string readable_kernel_name(const char* symbol);

/// That name fit for a table: no namespaces and, if it is long, only the template argument that
/// says most: "vectorized_elementwise_kernel<GeluCUDAKernelImpl>".
std::string short_kernel_name(std::string_view readable);

/// Whether it is named like a library's GEMM, convolution or attention.
bool may_use_tensor_cores(std::string_view kernel);

}  // namespace headroom
