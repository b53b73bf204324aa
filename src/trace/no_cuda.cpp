// Stands in for the cuda folder in a build without it, so that callers need no #ifdef.
#ifndef HEADROOM_CUDA

#include "headroom/error.hpp"
#include "trace/injection.hpp"

namespace headroom::trace {

std::map<std::string, std::string> injection_variables() {
  throw UnavailableError("this build has no CUDA; install the toolkit and build again");
}

}  // namespace headroom::trace

#endif
