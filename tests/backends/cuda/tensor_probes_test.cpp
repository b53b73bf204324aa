#include "backends/cuda/tensor_probes.hpp"

#include <gmock/gmock.h>

#include "model/peaks.hpp"

namespace headroom::cuda {
namespace {

/// The units that get a ceiling, each with its instruction.
std::vector<std::string> ceilings_of(int capability, int compiled, const char* segment = "") {
  const Peaks peaks = peaks_of({.capability = Capability{capability / 10, capability % 10},
                                .processors = 1,
                                .clock = Hertz{1e9},
                                .segment = segment});
  std::vector<std::string> names;
  for (const TensorProbe& probe : plan_tensor_probes(capability, compiled, peaks)) {
    if (!probe.condition.empty()) continue;
    names.push_back(std::string(name_of(probe.unit)).substr(7) + (probe.is_wgmma ? " wgmma" : ""));
  }
  return names;
}

TEST(TensorProbes, BecomeCeilingsOnlyWithTheFastestInstruction) {
  using testing::ElementsAre;
  EXPECT_THAT(ceilings_of(75, 75, "gtx16"), ElementsAre());
  EXPECT_THAT(ceilings_of(75, 75, "pro"), ElementsAre("fp16", "fp16_acc16", "int8"));
  EXPECT_THAT(ceilings_of(89, 89, "pro"), ElementsAre("fp16", "fp16_acc16", "tf32", "fp8", "int8"));
  EXPECT_THAT(ceilings_of(89, 80, "pro"), ElementsAre("fp16", "fp16_acc16", "tf32", "int8"));
  EXPECT_THAT(ceilings_of(90, 90), ElementsAre("fp64", "fp16 wgmma", "fp16_acc16 wgmma",
                                               "tf32 wgmma", "fp8 wgmma", "int8 wgmma"));
  EXPECT_THAT(ceilings_of(100, 100), ElementsAre("fp64"));
  for (const int capability : {103, 110, 130}) {
    EXPECT_THAT(ceilings_of(capability, 90), ElementsAre()) << capability;
  }
  EXPECT_THAT(ceilings_of(120, 120, "geforce"), ElementsAre("fp16", "fp16_acc16", "tf32", "int8"));
}

}  // namespace
}  // namespace headroom::cuda
