#include "workflows/kernel.hpp"

namespace headroom {

Outcome inspect_kernels(const inspect::Request&, const std::optional<std::string>&,
                        const SessionOptions&) {
  return {};
}
Outcome compile_kernels(const inspect::Request&, const DeviceRecord&) { return {}; }
std::string list_kernels(const inspect::Request&) { return {}; }

}  // namespace headroom
