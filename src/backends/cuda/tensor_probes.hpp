#pragma once

#include <string>
#include <vector>

#include "headroom/run.hpp"

namespace headroom::cuda {

struct TensorProbe {
  MathUnit unit = MathUnit::tensor_fp16;
  DType type = DType::f16;
  DType accumulate = DType::f32;
  bool is_wgmma = false;    ///< Or else `mma.sync`.
  std::string condition{};  ///< Empty only if the GPU has no faster instruction for the unit.
  Fill fill = Fill::random;
  Timing timing = Timing::hot;
};

/// The probes for a GPU whose code was compiled for `compiled`, which may be an older capability.
/// `peaks` says which units it has.
std::vector<TensorProbe> plan_tensor_probes(int capability, int compiled, const Peaks& peaks);

}  // namespace headroom::cuda
