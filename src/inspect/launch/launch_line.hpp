#pragma once

#include <string>
#include <string_view>

#include "inspect/launch/expression.hpp"

namespace headroom::inspect {

/// `name<T, N><<<grid, block, shared>>>(arguments)`. It fills what the line itself says. A relative
/// path starts at `folder`. Throws InputError.
KernelLaunch parse_launch_line(std::string_view text, const Bindings& bindings,
                               const std::string& folder);

}  // namespace headroom::inspect
