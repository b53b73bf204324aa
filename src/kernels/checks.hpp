#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>

#include "headroom/tensor_view.hpp"
#include "headroom/views.hpp"
#include "headroom/workspace.hpp"

// Argument checks that the CPU and GPU kernels share. Each throws InputError with the values.
namespace headroom::kernels {

/// A vector as a matrix of one column.
template <class T>
UntypedMatrix as_column(VectorView<T> vector) {
  return MatrixView<T>(vector.data, Rows{vector.length}, Cols{1}, Stride{vector.stride});
}

/// The whole batch as one matrix, each of whose rows spans one member.
UntypedMatrix batch_as_rows(UntypedMatrix matrix, std::int64_t count, std::int64_t stride);

bool has_no_elements(const UntypedTensor& tensor);

void check_gemv(UntypedMatrix a, bool transposed, UntypedMatrix x, UntypedMatrix y);
void check_transpose(const UntypedMatrix& input, const UntypedMatrix& output, const Batch& batch);
void check_permute(const UntypedTensor& input, const UntypedTensor& output, const PerAxis& order);
void check_gemm(UntypedMatrix a, bool a_transposed, UntypedMatrix b, bool b_transposed,
                UntypedMatrix c, const GemmBatch& batch = {},
                std::optional<UntypedMatrix> bias = {});
void check_workspace(const char* function, Workspace workspace, std::size_t needed_bytes,
                     std::initializer_list<UntypedMatrix> operands);

}  // namespace headroom::kernels
