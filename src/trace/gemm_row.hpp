#pragma once

#include "headroom/run.hpp"
#include "trace/messages.hpp"

namespace headroom::trace {

/// Makes a row that of a cuBLAS GEMM: its problem, and the operations and bytes of one call.
void describe_gemm(const Gemm& gemm, Result& row, Traced& traced);

}  // namespace headroom::trace
