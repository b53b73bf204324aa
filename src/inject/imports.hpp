#pragma once

#include <string_view>

namespace headroom::inject {

/// Makes the libraries that are loaded now, and whose file names begin with `prefix`, call
/// `replacement` where they import `function`.
void redirect_imports(std::string_view function, void* replacement, std::string_view prefix = {});

}  // namespace headroom::inject
