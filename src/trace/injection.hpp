#pragma once

#include <map>
#include <string>

namespace headroom::trace {

/// The environment variables that make the CUDA driver load the injected library in each process.
/// Throws UnavailableError if nothing can be traced.
std::map<std::string, std::string> injection_variables();

}  // namespace headroom::trace
