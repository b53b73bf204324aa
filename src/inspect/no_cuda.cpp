// Stands in for the cuda folder in a build without it, where no GPU can be opened to pass to it.

#include "inspect/runner.hpp"

namespace headroom::inspect {

RaceRunner open_runner(std::unique_ptr<Device> /*gpu*/, const Build& /*built*/,
                       const Request& /*request*/) {
  return {};
}

}  // namespace headroom::inspect
