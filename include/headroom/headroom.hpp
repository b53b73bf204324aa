#pragma once

// All of measuring, diagnosing and reporting. It needs no CUDA header. The kernels have headers of
// their own: cpu.hpp, gemm.hpp, gemv.hpp and transpose.hpp.
#include "headroom/diagnose.hpp"
#include "headroom/inspection.hpp"
#include "headroom/measure.hpp"
#include "headroom/report.hpp"
#include "headroom/trace.hpp"
