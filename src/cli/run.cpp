#include "cli/commands.hpp"

namespace headroom::cli {

void add_run_command(Command /*program*/) {}

}  // namespace headroom::cli
