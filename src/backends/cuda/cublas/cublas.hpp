#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "backends/cuda/array.hpp"
#include "measure/device.hpp"

namespace headroom::cuda {

/// C = op(A) op(B), all row-major with no padding. C is `m` x `n`.
struct GemmOperands {
  Array a;
  Array b;
  Array c;
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  bool a_transposed = false;
  bool b_transposed = false;
  DType accumulate = DType::f32;
  std::int64_t batch = 1;  ///< Its members lie one after the other.

  std::int64_t a_stride() const { return a_transposed ? m : k; }
  std::int64_t b_stride() const { return b_transposed ? k : n; }
};

/// y = op(A) x, where A is stored row-major as `rows` x `cols`.
struct GemvOperands {
  Array a;
  Array x;
  Array y;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  bool transposed = false;
};

struct CublasSession;

/// The rival: each function gives the routes by which cuBLAS computes a problem, which may be none.
class Cublas {
 public:
  /// Throws UnavailableError if the library is missing.
  explicit Cublas(cudaStream_t stream);

  std::vector<Variant> gemv(const GemvOperands& operands) const;
  std::vector<Variant> transpose(const Array& input, const Array& output, std::int64_t rows,
                                 std::int64_t cols) const;
  std::vector<Variant> gemm(const GemmOperands& operands) const;
  /// The candidates of cuBLASLt's heuristic for a lone product, best first.
  std::vector<Variant> gemm_algorithms(const GemmOperands& operands) const;

 private:
  std::shared_ptr<const CublasSession> session_;
};

}  // namespace headroom::cuda
