#include "inject/libraries.hpp"

#include <link.h>

#include <cstdlib>
#include <stdexcept>
#include <string>

#include "trace/messages.hpp"

namespace headroom::inject {
namespace {

// CUPTI's version counted its releases until CUDA 13, which is 130000.
constexpr std::uint32_t cupti_of_cuda_12 = 18;
constexpr std::uint32_t cupti_of_cuda_14 = 140000;

void* open_offered_cupti(const Driver& driver) {
  int driver_version = 0;
  if (driver.version != nullptr) driver.version(&driver_version);
  const char* const offered = std::getenv(trace::cupti_variable);
  for (std::string_view rest = offered == nullptr ? "" : offered; !rest.empty();) {
    const std::string path(rest.substr(0, rest.find(':')));
    rest.remove_prefix(std::min(rest.size(), path.size() + 1));
    const long major = std::strtol(path.c_str() + (path.rfind('.') + 1), nullptr, 10);
    if (major > driver_version / 1000) continue;
    if (void* library = dlopen(path.c_str(), RTLD_NOW)) return library;
  }
  throw std::runtime_error(
      "no CUPTI library suits this driver; install the CUDA toolkit's, or add its folder to "
      "LD_LIBRARY_PATH");
}

}  // namespace

std::vector<void*> loaded_libraries(std::string_view prefix) {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* list) {
        static_cast<decltype(paths)*>(list)->emplace_back(library->dlpi_name);
        return 0;
      },
      &paths);
  std::vector<void*> handles;
  for (const std::string& path : paths) {
    if (!file_name_begins(path, prefix)) continue;
    if (void* handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD)) handles.push_back(handle);
  }
  return handles;
}

unsigned long long count_of_loads() {
  unsigned long long loads = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* first, std::size_t, void* count) {
        *static_cast<decltype(loads)*>(count) = first->dlpi_adds;
        return 1;
      },
      &loads);
  return loads;
}

Cupti load_cupti(const Driver& driver) {
  const std::vector<void*> own = loaded_libraries("libcupti");
  const Cupti cupti{own.empty() ? open_offered_cupti(driver) : own.front()};
  std::uint32_t version = 0;
  if (cupti.version != nullptr) cupti.version(&version);
  if (version >= cupti_of_cuda_12 && version < cupti_of_cuda_14) return cupti;
  throw std::runtime_error("its CUPTI has version " + std::to_string(version) +
                           ", and Headroom reads only that of CUDA 12 and 13");
}

}  // namespace headroom::inject
