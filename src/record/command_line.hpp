#pragma once

#include <string>
#include <vector>

namespace headroom {

/// The words of a command line that cannot hold a secret: the program and, if that is an
/// interpreter or a launcher, what it starts. `env TOKEN=x python -u a.py --key y` gives
/// `env python a.py`. Anything in doubt is left out.
std::vector<std::string> program_and_script(const std::vector<std::string>& command);

}  // namespace headroom
