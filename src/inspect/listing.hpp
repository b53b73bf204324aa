#pragma once

#include <string>

#include "inspect/compile/program.hpp"

namespace headroom::inspect {

/// The file's kernels, each with a launch line to start from. Throws InputError if it has none.
std::string kernel_listing(const Program& program);

}  // namespace headroom::inspect
