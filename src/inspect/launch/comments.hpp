#pragma once

#include <string>
#include <string_view>

#include "inspect/launch/written.hpp"

namespace headroom::inspect {

/// What the `// headroom:` comments of the file at `path` say. Throws InputError.
Directions read_comments(std::string_view source, const std::string& path);

}  // namespace headroom::inspect
