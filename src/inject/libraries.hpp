#pragma once

#include <dlfcn.h>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "inject/cupti_abi.hpp"

// The functions of CUPTI and of the driver, neither of which this library links.
namespace headroom::inject {

/// Becomes a pointer to whichever type of function it is assigned to; null if there is none.
struct Symbol {
  void* library;
  const char* name;

  template <class Function>
  operator Function*() const {
    return library == nullptr ? nullptr : reinterpret_cast<Function*>(dlsym(library, name));
  }
};

inline bool file_name_begins(std::string_view path, std::string_view prefix) {
  return path.substr(path.rfind('/') + 1).starts_with(prefix);
}

/// Handles to the libraries in this process whose file names begin so.
std::vector<void*> loaded_libraries(std::string_view prefix);

/// Changes whenever the process loads a library.
unsigned long long count_of_loads();

struct Driver {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  int (*version)(int*) = Symbol{library, "cuDriverGetVersion"};
  int (*current_device)(int*) = Symbol{library, "cuCtxGetDevice"};
  int (*function_attribute)(int*, int, void*) = Symbol{library, "cuFuncGetAttribute"};
  int (*kernel_attribute)(int*, int, void*, int) = Symbol{library, "cuKernelGetAttribute"};
};

struct Cupti {
  using Callback = void(void*, abi::Domain, std::uint32_t, const void*);
  using Lend = void(std::uint8_t**, std::size_t*, std::size_t*);
  using Return = void(void*, std::uint32_t, std::uint8_t*, std::size_t, std::size_t);

  void* library;
  int (*version)(std::uint32_t*) = Symbol{library, "cuptiGetVersion"};
  int (*subscribe)(void**, Callback*, void*) = Symbol{library, "cuptiSubscribe"};
  int (*enable_callback)(std::uint32_t, void*, abi::Domain, std::uint32_t) = Symbol{
      library, "cuptiEnableCallback"};
  int (*node_id)(void*, std::uint64_t*) = Symbol{library, "cuptiGetGraphNodeId"};
  int (*register_buffers)(Lend*, Return*) = Symbol{library, "cuptiActivityRegisterCallbacks"};
  int (*enable)(abi::RecordKind) = Symbol{library, "cuptiActivityEnable"};
  int (*flush)(std::uint32_t) = Symbol{library, "cuptiActivityFlushAll"};
  int (*next_record)(std::uint8_t*, std::size_t, const void**) = Symbol{
      library, "cuptiActivityGetNextRecord"};
  int (*dropped)(void*, std::uint32_t, std::size_t*) = Symbol{library,
                                                              "cuptiActivityGetNumDroppedRecords"};
};

/// The process's own CUPTI, since two would fight; else the first that `headroom run` offers and
/// the driver can serve. Throws std::runtime_error, with the remedy.
Cupti load_cupti(const Driver& driver);

}  // namespace headroom::inject
