#include "backends/cuda/tensor_probes.hpp"

#include "backends/cuda/capabilities.hpp"

namespace headroom::cuda {

std::vector<TensorProbe> plan_tensor_probes(int capability, int compiled, const Peaks& peaks) {
  using enum DType;
  using enum MathUnit;
  const bool is_wgmma = capability == hopper_capability;
  // Capabilities 10 and 11 reach their rates only with tcgen05, and nothing is known of later ones.
  const bool has_fastest = capability <= hopper_capability || capability / 10 == 12;

  std::vector<TensorProbe> probes;
  // FP64 has no other instruction on any GPU.
  if (peaks.math.contains(tensor_fp64) && compiled >= ampere_capability) {
    probes.push_back({tensor_fp64, f64, f64});
  }
  // A GPU with no sourced rates still has the instructions.
  if (capability < ampere_capability && !peaks.math.contains(tensor_fp16)) return probes;
  if (!has_fastest || is_wgmma) probes.push_back({.condition = "mma.sync"});
  if (!has_fastest) return probes;

  probes.push_back({.is_wgmma = is_wgmma, .condition = "zeros", .fill = Fill::zeros});
  probes.push_back({tensor_fp16, f16, f32, is_wgmma});
  probes.push_back({tensor_fp16_acc16, f16, f16, is_wgmma});
  if (compiled >= ampere_capability) probes.push_back({tensor_tf32, tf32, f32, is_wgmma});
  // Capability 12 is faster in FP8 with the block-scaled form of mma.sync.
  if (is_wgmma || (capability == ada_capability && compiled == ada_capability)) {
    probes.push_back({tensor_fp8, e4m3, f32, is_wgmma});
  }
  if (is_wgmma || compiled >= ampere_capability || capability < ampere_capability) {
    probes.push_back({tensor_int8, i8, i32, is_wgmma});
  }
  probes.push_back(
      {tensor_fp16, f16, f32, is_wgmma, "zeros, sustained", Fill::zeros, Timing::sustained});
  probes.push_back({tensor_fp16, f16, f32, is_wgmma, "sustained", Fill::random, Timing::sustained});
  return probes;
}

}  // namespace headroom::cuda
