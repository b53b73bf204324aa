#pragma once

#include <cuda_runtime_api.h>

#include <type_traits>

#include "headroom/error.hpp"
#include "headroom/tensor_view.hpp"

namespace headroom {

/// Copies `input` to `output`, whose axis i is the input's axis `order[i]`, on the current device,
/// queued on `stream`. Needs no workspace.
///
/// Throws InputError for a bad order, mismatched sizes or overlapping tensors; UnavailableError if
/// CUDA refuses the launch.
void permute(const UntypedTensor& input, const UntypedTensor& output, const PerAxis& order,
             cudaStream_t stream = nullptr);

template <Permutable T>
void permute(const std::type_identity_t<TensorView<const T>>& input, const TensorView<T>& output,
             const PerAxis& order, cudaStream_t stream = nullptr) {
  permute(untyped(input), untyped(output), order, stream);
}

}  // namespace headroom
