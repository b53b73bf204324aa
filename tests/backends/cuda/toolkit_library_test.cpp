#include "backends/cuda/toolkit_library.hpp"

#include <cuda_runtime_api.h>
#include <gmock/gmock.h>

#include <fstream>

#include "temporary_folder.hpp"

namespace headroom::cuda {
namespace {

namespace fs = std::filesystem;

TEST(ToolkitLibraryDeathTest, WheelsAreFoundInEachKindOfPythonEnvironment) {
  const TemporaryFolder root;
  const auto create = [&](const std::string& name) {
    fs::create_directories(fs::path(root / name).parent_path());
    std::ofstream(root / name).put('\n');
    fs::permissions(root / name, fs::perms::owner_all);
    return root / name;
  };
  const bool is_13 = CUDART_VERSION / 1000 == 13;
  const std::string own = is_13 ? "libcupti.so.13" : "libcupti.so.12";
  const std::string other = is_13 ? "libcupti.so.12" : "libcupti.so.13";
  const std::vector<std::string> best_first{
      create("venv/lib/python3.12/site-packages/nvidia/cu13/lib/" + own),
      create("conda/lib/" + own),
      create("on path/lib/python3.11/dist-packages/nvidia/cuda_cupti/lib/" + own),
      create("home/.local/lib/python3.9/site-packages/nvidia/cu13/lib/" + own),
      create("venv/lib/python3.12/site-packages/nvidia/cuda_cupti/lib/" + other)};
  create("on path/bin/python3");
  create("unused/lib/python3.12/site-packages/nvidia/cu13/lib/" + own);

  // In a child, which may spoil its environment.
  const auto search = [&] {
    setenv("VIRTUAL_ENV", (root / "venv").c_str(), 1);
    setenv("CONDA_PREFIX", (root / "conda").c_str(), 1);
    setenv("PATH", (root / "on path/bin/:bin::" + root / "unused/bin").c_str(), 1);
    setenv("HOME", (root / "home").c_str(), 1);
    std::vector<std::string> paths = toolkit_library_paths("cupti");
    const bool loader_is_first = paths.front() == own;
    std::erase_if(paths, [&](const std::string& path) { return !path.starts_with(root.path()); });
    std::cerr << testing::PrintToString(paths);
    std::_Exit(loader_is_first && paths == best_first ? 0 : 1);
  };
  EXPECT_EXIT(search(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace headroom::cuda
