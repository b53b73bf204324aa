#pragma once

#include <memory>
#include <vector>

#include "measure/device.hpp"

namespace headroom::api {

/// `host`, except that its race of `problem` is among the `guests`. Its own yardstick for the
/// problem runs beside them and, `with_rivals`, its other contenders.
std::unique_ptr<Device> with_guests(std::unique_ptr<Device> host, const Problem& problem,
                                    std::vector<Contender> guests, bool with_rivals);

}  // namespace headroom::api
