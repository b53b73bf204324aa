#include "cli/commands.hpp"

namespace headroom::cli {

void add_kernel_command(Command /*program*/) {}

}  // namespace headroom::cli
