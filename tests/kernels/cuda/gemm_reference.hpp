#pragma once

#include <cstdint>

#include "kernels/gemm/cuda/launch.hpp"
#include "kernels/gemm_data.hpp"

// Seeded operands and a float64 product. They run on the GPU, which can afford any size.
namespace headroom::test {

/// Fills A, B and the bias, and C unless beta is zero. Padding is left alone.
void fill_operands(const kernels::GemmCall& call, const DataSource& data = {});

/// Fills C again as `fill_operands` did or, if beta is zero, with NaNs.
void reset_output(const kernels::GemmCall& call);

/// Elements of C that rounding cannot explain, and elements of its padding that lost their poison.
std::int64_t count_wrong_elements(const kernels::GemmCall& call);

/// Of an f32 product with alpha 1 and nothing added: the norm of C's error over that of the error
/// of plain f32 FMAs.
double error_against_fmas(const kernels::GemmCall& call);

}  // namespace headroom::test
