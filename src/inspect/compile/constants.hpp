#pragma once

#include <set>
#include <string>

#include "inspect/compile/nvcc.hpp"
#include "inspect/launch/expression.hpp"

namespace headroom::inspect {

/// Those of `names` that the compiler takes for constant numbers at the end of a .cu file. Throws
/// InputError if the file does not compile.
Bindings constants_of(const std::string& path, const std::set<std::string>& names,
                      const Nvcc& nvcc);

}  // namespace headroom::inspect
