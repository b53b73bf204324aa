#pragma once

#include <string_view>

namespace headroom::inject {

/// Makes the libraries that are loaded now call `replacement` where they import `function`.
void redirect_imports(std::string_view function, void* replacement);

}  // namespace headroom::inject
