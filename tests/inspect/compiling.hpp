#pragma once

#include <gmock/gmock.h>

#include <fstream>
#include <string>

#include "headroom/error.hpp"
#include "inspect/build.hpp"
#include "temporary_folder.hpp"

namespace headroom::inspect {

/// Compiles sources with the machine's nvcc, and skips where there is none.
class Compiling : public testing::Test {
 protected:
  void SetUp() override {
    try {
      const Nvcc nvcc("sm_90", {});
    } catch (const UnavailableError& error) {
      GTEST_SKIP() << error.what();
    }
  }

  Build built_from(const std::string& path, Probes probes, Capability capability = {9, 0}) {
    request_ = read_request_and_constants(path, flags_, [&] { return capability; });
    DeviceRecord gpu{.name = "GPU", .spec = {.capability = capability, .processors = 100}};
    return build(request_, gpu, probes);
  }

  Build built(const std::string& name, const std::string& source, Probes probes = Probes::without) {
    std::ofstream(folder_ / name) << source;
    return built_from(folder_ / name, probes);
  }

  TemporaryFolder folder_;
  KernelFlags flags_;
  Request request_;
};

}  // namespace headroom::inspect
