#include "workflows/survey.hpp"

#include <memory>

#include "cli/commands.hpp"
#include "cli/measuring.hpp"

namespace headroom::cli {

void add_survey_command(Command program) {
  const auto flags = std::make_shared<MeasuringFlags>();
  flags->outputs.usual_html = "headroom-report.html";
  add_measuring_options(program, *flags);
  program.on_run([flags] { return run_measuring("survey", *flags, survey); });
}

}  // namespace headroom::cli
