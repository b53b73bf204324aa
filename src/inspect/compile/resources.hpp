#pragma once

#include <string_view>

#include "headroom/inspection.hpp"
#include "inspect/ptx/module.hpp"

namespace headroom::inspect {

/// What the assembler made of a kernel. `log` is that of `ptxas -v`.
Compiled resources_of(const ptx::Module& module, const ptx::Function& kernel, std::string_view log,
                      std::string_view cubin);

}  // namespace headroom::inspect
