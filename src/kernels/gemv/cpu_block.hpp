#pragma once

#include "headroom/views.hpp"

// One thread's share of a GEMV, on the best SIMD target that the processor has.
namespace headroom::kernels {

/// y = alpha op(A) x + beta y, for an A that is not empty and a y of at most
/// `cpu_gemv_block_bytes`. Unless A is transposed, x must be contiguous. With beta = 0, y is not
/// read. An output's bits do not depend on which other outputs share its block.
///
/// The views go by reference, since copying them would take as long as a small product.
void gemv_block(float alpha, const Operand<float>& a, const VectorView<const float>& x, float beta,
                const VectorView<float>& y);
void gemv_block(double alpha, const Operand<double>& a, const VectorView<const double>& x,
                double beta, const VectorView<double>& y);

}  // namespace headroom::kernels
