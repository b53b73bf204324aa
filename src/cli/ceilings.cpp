#include <memory>

#include "cli/commands.hpp"
#include "cli/measuring.hpp"

namespace headroom::cli {

void add_ceilings_command(Command program) {
  Command command = program.add_command(
      "ceilings", "Measure what the device really reaches, beside its peaks",
      {"headroom ceilings", "headroom ceilings --device cpu --refresh --json ceilings.json"});
  const auto flags = std::make_shared<MeasuringFlags>();
  add_measuring_options(command, *flags);
  command.on_run([flags] { return run_measuring("ceilings", *flags, &Session::need_ceilings); });
}

}  // namespace headroom::cli
