#include "kernels/checks.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <sstream>
#include <string>

#include "headroom/error.hpp"

namespace headroom::kernels {
namespace {

constexpr double most_bytes = 0x1p56;

template <class... Parts>
[[noreturn]] void refuse(const char* function, const Parts&... parts) {
  std::ostringstream message;
  message << "headroom::" << function << ": ";
  (message << ... << parts);
  throw InputError(message.str());
}

std::string shape_of(const UntypedMatrix& matrix, bool transposed = false) {
  return std::to_string(transposed ? matrix.cols : matrix.rows) + "x" +
         std::to_string(transposed ? matrix.rows : matrix.cols);
}

bool is_empty(const UntypedMatrix& matrix) { return matrix.rows == 0 || matrix.cols == 0; }

std::int64_t address_of(const UntypedMatrix& matrix) {
  return reinterpret_cast<std::intptr_t>(matrix.data);
}

/// Elements from the first to just past the last.
std::int64_t span_of(const UntypedMatrix& matrix) {
  return (matrix.rows - 1) * matrix.stride + matrix.cols;
}

void check_matrix(const char* function, const char* name, const UntypedMatrix& matrix) {
  if (matrix.rows < 0 || matrix.cols < 0) {
    refuse(function, name, " is ", shape_of(matrix), "; sizes cannot be negative");
  }
  if (is_empty(matrix)) return;
  if (matrix.stride < matrix.cols) {
    refuse(function, name, " has stride ", matrix.stride, "; it must be at least ", matrix.cols);
  }
  const double elements = static_cast<double>(matrix.stride) * static_cast<double>(matrix.rows);
  if (elements * matrix.element_bytes > most_bytes) {
    refuse(function, name, " is ", shape_of(matrix), " with stride ", matrix.stride,
           ", more than any address space; check its sizes");
  }
  if (matrix.data == nullptr) {
    refuse(function, name, " is ", shape_of(matrix), " but its pointer is null");
  }
  if ((address_of(matrix) & (matrix.element_bytes - 1)) != 0) {
    refuse(function, name, " is at ", matrix.data, "; align it to its ", matrix.element_bytes,
           "-byte elements");
  }
}

/// Exact when the strides are equal or either side is one row, so that side-by-side blocks of one
/// matrix pass. Otherwise any two whose address ranges meet are taken to overlap.
bool overlap(const UntypedMatrix& a, const UntypedMatrix& b) {
  if (is_empty(a) || is_empty(b)) return false;
  if (address_of(a) > address_of(b)) return overlap(b, a);
  const std::int64_t distance = address_of(b) - address_of(a);
  const std::int64_t pitch = a.stride * a.element_bytes;
  if (distance >= span_of(a) * a.element_bytes) return false;
  if (pitch != b.stride * b.element_bytes && b.rows > 1) return true;
  const std::int64_t column = distance % pitch;
  return column < a.cols * a.element_bytes || column + b.cols * b.element_bytes > pitch;
}

void check_apart(const char* function, const char* output_name, const UntypedMatrix& output,
                 const char* input_name, const UntypedMatrix& input) {
  if (!overlap(output, input)) return;
  refuse(function, output_name, " (", shape_of(output), " at ", output.data, ") overlaps ",
         input_name, " (", shape_of(input), " at ", input.data, "); give it memory of its own");
}

void check_batch_count(const char* function, std::int64_t count) {
  if (count < 0) refuse(function, "the batch has ", count, " matrices; it cannot be negative");
}

void check_batch_strides(const char* function, std::int64_t count,
                         std::initializer_list<std::int64_t> strides) {
  const std::int64_t most = std::numeric_limits<std::int64_t>::max() / 16 / count;
  for (const std::int64_t stride : strides) {
    if (stride >= 0 && stride <= most) continue;
    refuse(function, "a batch stride is ", stride, "; it must be from 0 to ", most);
  }
}

void check_outputs_apart(const char* function, const char* stride_name, const UntypedMatrix& output,
                         std::int64_t count, std::int64_t stride) {
  const bool stacked = stride >= span_of(output);
  const bool side_by_side =
      stride >= output.cols && (count - 1) * stride + output.cols <= output.stride;
  if (stacked || side_by_side) return;
  refuse(function, "outputs ", stride, " elements apart overlap each other; set ", stride_name,
         " to at least ", span_of(output));
}

void check_batch(const UntypedMatrix& input, const UntypedMatrix& output, const Batch& batch) {
  check_batch_strides("transpose", batch.count, {batch.input_stride, batch.output_stride});
  check_outputs_apart("transpose", "output_stride", output, batch.count, batch.output_stride);
  check_apart("transpose", "the output batch",
              batch_as_rows(output, batch.count, batch.output_stride), "the input batch",
              batch_as_rows(input, batch.count, batch.input_stride));
}

std::string joined(const PerAxis& values, char separator) {
  std::string text;
  for (const std::int64_t value : values) text += std::to_string(value) + separator;
  return text.empty() ? "()" : text.substr(0, text.size() - 1);
}

std::string layout_of(const UntypedTensor& tensor) {
  return joined(tensor.sizes, 'x') + " with strides " + joined(tensor.strides, ',');
}

void check_tensor(const char* name, const UntypedTensor& tensor) {
  if (tensor.element_bytes < 1 || tensor.element_bytes > 16) {
    refuse("permute", name, " has elements of ", tensor.element_bytes,
           " bytes; they must have 1 to 16, so make the rest an axis");
  }
  if (tensor.strides.size() != tensor.sizes.size()) {
    refuse("permute", name, " is ", layout_of(tensor), "; give one stride for each size");
  }
  if (std::ranges::any_of(tensor.sizes, [](std::int64_t size) { return size < 0; })) {
    refuse("permute", name, " is ", joined(tensor.sizes, 'x'), "; sizes cannot be negative");
  }
  if (has_no_elements(tensor)) return;
  double elements = 1;
  double span = 1;
  for (int i = 0; i < tensor.sizes.size(); ++i) {
    elements *= static_cast<double>(tensor.sizes[i]);
    span +=
        static_cast<double>(tensor.sizes[i] - 1) * std::abs(static_cast<double>(tensor.strides[i]));
  }
  if (std::max(elements, span) * tensor.element_bytes > most_bytes) {
    refuse("permute", name, " is ", layout_of(tensor),
           ", more than any address space; check its sizes");
  }
  if (tensor.data == nullptr) {
    refuse("permute", name, " is ", joined(tensor.sizes, 'x'), " but its pointer is null");
  }
}

/// Where a tensor lies.
struct Footprint {
  UntypedMatrix bytes;  ///< Its widest stride steps from row to row.
  bool nests;           ///< Each stride clears all the smaller axes, so no two elements can meet.
};

Footprint footprint_of(const UntypedTensor& tensor) {
  std::array<std::pair<std::int64_t, std::int64_t>, PerAxis::most_axes> axes{};
  const auto* first = static_cast<const char*>(tensor.data);
  for (int i = 0; i < tensor.sizes.size(); ++i) {
    if (tensor.sizes[i] == 1) continue;
    const std::int64_t stride = tensor.strides[i] * tensor.element_bytes;
    first += std::min<std::int64_t>(stride, 0) * (tensor.sizes[i] - 1);
    axes[i] = {std::abs(stride), tensor.sizes[i]};
  }
  std::sort(axes.begin(), axes.end());
  Footprint footprint{MatrixView(first, Rows{1}, Cols{tensor.element_bytes}), true};
  for (const auto& [stride, size] : axes) {
    if (size == 0) continue;
    footprint.nests = footprint.nests && stride >= span_of(footprint.bytes);
    footprint.bytes = batch_as_rows(footprint.bytes, size, stride);
  }
  return footprint;
}

}  // namespace

bool has_no_elements(const UntypedTensor& tensor) {
  return std::ranges::count(tensor.sizes, 0) > 0;
}

UntypedMatrix batch_as_rows(UntypedMatrix matrix, std::int64_t count, std::int64_t stride) {
  if (count <= 1 || is_empty(matrix)) return matrix;
  matrix.cols = span_of(matrix) + (stride < span_of(matrix) ? (count - 1) * stride : 0);
  matrix.rows = stride < matrix.cols ? 1 : count;
  matrix.stride = stride < matrix.cols ? matrix.cols : stride;
  return matrix;
}

void check_gemv(UntypedMatrix a, bool transposed, UntypedMatrix x, UntypedMatrix y) {
  check_matrix("gemv", "A", a);
  check_matrix("gemv", "x", x);
  check_matrix("gemv", "y", y);
  const std::int64_t inputs = transposed ? a.rows : a.cols;
  const std::int64_t outputs = transposed ? a.cols : a.rows;
  if (x.rows != inputs || y.rows != outputs) {
    refuse("gemv", "op(A) is ", shape_of(a, transposed), ", so x needs ", inputs,
           " elements and y ", outputs, "; they have ", x.rows, " and ", y.rows);
  }
  check_apart("gemv", "y", y, "A", a);
  check_apart("gemv", "y", y, "x", x);
}

void check_transpose(const UntypedMatrix& input, const UntypedMatrix& output, const Batch& batch) {
  check_matrix("transpose", "the input", input);
  check_matrix("transpose", "the output", output);
  if (output.rows != input.cols || output.cols != input.rows) {
    refuse("transpose", "the input is ", shape_of(input), ", so the output must be ",
           shape_of(input, true), ", not ", shape_of(output));
  }
  check_batch_count("transpose", batch.count);
  if (batch.count == 0 || is_empty(input)) return;
  if (batch.count == 1) {
    check_apart("transpose", "the output", output, "the input", input);
  } else {
    check_batch(input, output, batch);
  }
}

void check_permute(const UntypedTensor& input, const UntypedTensor& output, const PerAxis& order) {
  check_tensor("the input", input);
  check_tensor("the output", output);
  if (input.element_bytes != output.element_bytes) {
    refuse("permute", "the input has elements of ", input.element_bytes,
           " bytes and the output of ", output.element_bytes, "; they must be of one type");
  }
  const int rank = input.sizes.size();
  for (int i = 0; i < std::max(rank, order.size()); ++i) {
    if (order.size() != rank || std::ranges::count(order, i) != 1) {
      refuse("permute", "the order is ", joined(order, ','), "; it must name each of the input's ",
             rank, " axes once, counting from 0");
    }
  }
  PerAxis wanted = input.sizes;
  for (int i = 0; i < rank; ++i) wanted[i] = input.sizes[static_cast<int>(order[i])];
  if (!std::ranges::equal(wanted, output.sizes)) {
    refuse("permute", "the input is ", joined(input.sizes, 'x'), " and the order is ",
           joined(order, ','), ", so the output must be ", joined(wanted, 'x'), ", not ",
           joined(output.sizes, 'x'));
  }
  if (has_no_elements(input)) return;
  const Footprint written = footprint_of(output);
  if (!written.nests) {
    refuse("permute", "the output is ", layout_of(output), ", so its elements may overlap; ",
           "make each stride at least the span of the axes with smaller ones");
  }
  if (overlap(written.bytes, footprint_of(input).bytes)) {
    refuse("permute", "the output (", joined(output.sizes, 'x'), " at ", output.data,
           ") overlaps the input (", joined(input.sizes, 'x'), " at ", input.data,
           "); give it memory of its own");
  }
}

void check_gemm(UntypedMatrix a, bool a_transposed, UntypedMatrix b, bool b_transposed,
                UntypedMatrix c, const GemmBatch& batch, std::optional<UntypedMatrix> bias) {
  check_matrix("gemm", "A", a);
  check_matrix("gemm", "B", b);
  check_matrix("gemm", "C", c);
  const bool fits = (a_transposed ? a.cols : a.rows) == c.rows &&
                    (b_transposed ? b.rows : b.cols) == c.cols &&
                    (a_transposed ? a.rows : a.cols) == (b_transposed ? b.cols : b.rows);
  if (!fits) {
    refuse("gemm", "op(A) is ", shape_of(a, a_transposed), ", op(B) is ", shape_of(b, b_transposed),
           " and C is ", shape_of(c), "; they must be m x k, k x n and m x n");
  }
  if (bias) check_matrix("gemm", "the bias", *bias);
  if (bias && bias->rows != c.cols) {
    refuse("gemm", "the bias has ", bias->rows, " elements; it needs one for each of C's ", c.cols,
           " columns");
  }
  check_batch_count("gemm", batch.count);
  if (batch.count == 0 || is_empty(c)) return;
  if (batch.count > 1) {
    check_batch_strides("gemm", batch.count, {batch.a_stride, batch.b_stride, batch.c_stride});
    check_outputs_apart("gemm", "c_stride", c, batch.count, batch.c_stride);
  }
  c = batch_as_rows(c, batch.count, batch.c_stride);
  check_apart("gemm", "C", c, "A", batch_as_rows(a, batch.count, batch.a_stride));
  check_apart("gemm", "C", c, "B", batch_as_rows(b, batch.count, batch.b_stride));
  if (bias) check_apart("gemm", "C", c, "the bias", *bias);
}

void check_workspace(const char* function, Workspace workspace, std::size_t needed_bytes,
                     std::initializer_list<UntypedMatrix> operands) {
  if (needed_bytes == 0) return;
  if (workspace.data == nullptr || workspace.bytes < needed_bytes) {
    refuse(function, "the workspace has ", workspace.data == nullptr ? 0 : workspace.bytes,
           " bytes and this call needs ", needed_bytes, "; allocate ", function,
           "_workspace_bytes");
  }
  if (reinterpret_cast<std::uintptr_t>(workspace.data) % 256 != 0) {
    refuse(function, "the workspace is at ", workspace.data, "; align it to 256 bytes");
  }
  for (const UntypedMatrix& operand : operands) {
    UntypedMatrix used = operand;
    used.data = workspace.data;
    used.rows = 1;
    used.cols = used.stride = static_cast<std::int64_t>(needed_bytes) / operand.element_bytes;
    if (!overlap(used, operand)) continue;
    refuse(function, "the workspace (", needed_bytes, " bytes at ", workspace.data,
           ") overlaps an operand (", shape_of(operand), " at ", operand.data,
           "); give it memory of its own");
  }
}

}  // namespace headroom::kernels
