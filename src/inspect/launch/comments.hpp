#pragma once

#include <string>
#include <string_view>

#include "inspect/launch/user_text.hpp"

namespace headroom::inspect {

/// What the `// headroom:` comments of the file at `path` say. Throws InputError.
Directives read_comments(std::string_view source, const std::string& path);

}  // namespace headroom::inspect
