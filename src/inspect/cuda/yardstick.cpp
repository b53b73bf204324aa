#include "inspect/cuda/yardstick.hpp"

#include "measure/job.hpp"

namespace headroom::inspect {

std::optional<Seconds> time_plain_traffic(Sampler& sampler, Bytes read, Bytes written,
                                          Timing timing) {
  return time_yardstick(sampler, {.read = read, .written = written}, timing);
}

}  // namespace headroom::inspect
