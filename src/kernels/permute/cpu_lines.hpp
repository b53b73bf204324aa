#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/permute/strided_copy.hpp"

namespace headroom::kernels {

/// Copies `count` elements of `bytes` each, one by one, at the strides of `line`.
using CopyLine = void (*)(const std::byte* from, std::byte* to, std::int64_t count,
                          const CopyAxis& line, std::int64_t bytes);

CopyLine line_copier(std::int64_t element_bytes);

}  // namespace headroom::kernels
