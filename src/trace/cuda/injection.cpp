#include "trace/injection.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>

#include "backends/cuda/toolkit_library.hpp"
#include "headroom/error.hpp"
#include "model/text.hpp"
#include "trace/messages.hpp"

namespace headroom::trace {

std::map<std::string, std::string> injection_variables() {
  constexpr const char* injection = "CUDA_INJECTION64_PATH";
  if (const char* other = std::getenv(injection); other != nullptr && *other != '\0') {
    throw UnavailableError(
        fmt::format("{} names another tool, {}, and CUDA loads only one; unset it", injection,
                    in_quotes(other)));
  }
  const std::filesystem::path library =
      std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() /
      "lib/headroom/libheadroom_inject.so";
  if (!exists(library)) {
    throw UnavailableError(
        fmt::format("'{}' is missing; install Headroom again", library.string()));
  }
  return {{injection, library},
          {cupti_variable, joined(cuda::toolkit_library_paths("cupti"), ":")}};
}

}  // namespace headroom::trace
