#include "cli/outputs.hpp"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <iostream>
#include <map>

#include "cli/console.hpp"
#include "cli/flag_value.hpp"
#include "headroom/error.hpp"
#include "model/text.hpp"
#include "record/files.hpp"
#include "record/run_csv.hpp"
#include "record/run_json.hpp"
#include "report/html/page.hpp"
#include "workflows/launcher.hpp"

namespace headroom::cli {
namespace {

constexpr std::string_view standard_output = "-";

struct Format {
  const char* flag;
  Argument Outputs::* path;
  void (*write)(std::ostream&, const Run&);
  const char* help;
};

constexpr std::array formats{
    Format{"--json", &Outputs::json, write_json, "Write the whole run as JSON"},
    Format{"--csv", &Outputs::csv, write_csv, "Write its table as CSV"},
    Format{"--html", &Outputs::html, write_html, "Write a report with charts, which opens offline"},
};

Argument path_of(const Outputs& outputs, const Format& format) {
  return parse_if_given(format.flag, outputs.*format.path, [](std::string_view path) {
    return expand_placeholders(std::string(path), placement_of_process());
  });
}

/// Only a warning, since a wrapper script may have put the rank in the path itself.
void warn_if_shared(const std::string& typed_path, const char* flag) {
  if (!collides_with_lower_rank(typed_path, placement_of_process())) return;
  std::cerr << fmt::format(
      "headroom: warning: other ranks may write to '{}' too; put {{rank}} in the path of {}\n",
      typed_path, flag);
}

/// Returns a line that says what became of it.
std::string write_usual_html(const Run& run, const char* path) {
  try {
    write_file(path, [&](std::ostream& out) { write_html(out, run); });
    return fmt::format("\nThe report, with charts, is in {}.\n", path);
  } catch (const InputError& error) {
    return fmt::format("\nNo report: {}\n", error.what());
  }
}

}  // namespace

void add_output_options(Command command, Outputs& outputs) {
  for (const Format& format : formats) {
    command.add_option(
        format.flag, "PATH", outputs.*format.path,
        std::string(format.help) + (outputs.spares_stdout ? "" : "; - is standard output"));
  }
}

void check_outputs(const Outputs& outputs, const std::vector<std::string>& inputs) {
  std::map<std::string, const char*> flags_by_file;
  for (const Format& format : formats) {
    const Argument path = path_of(outputs, format);
    if (!path) continue;
    if (*path == standard_output && outputs.spares_stdout) {
      throw InputError(fmt::format(
          "{} cannot be '-' here, since standard output is the program's; give a file's path",
          format.flag));
    }
    if (*path != standard_output) {
      require_writable(*path);
      if (!is_pipe_or_device(*path)) warn_if_shared(*(outputs.*format.path), format.flag);
    }
    const auto [earlier, is_new] = flags_by_file.emplace(resolved_path(*path), format.flag);
    if (is_new) continue;
    throw InputError(fmt::format("{} and {} both write to '{}'; give each its own path",
                                 earlier->second, format.flag, *path));
  }
  if (flags_by_file.empty()) return;
  for (const std::string& input : inputs) {
    const auto output = flags_by_file.find(resolved_path(input));
    if (input == "-" || output == flags_by_file.end()) continue;
    throw InputError(fmt::format("{} would replace the input '{}'; write to another path",
                                 output->second, input));
  }
}

void save_unfinished(const Run& run, const Outputs& outputs) {
  for (const Format& format : formats) {
    const Argument path = path_of(outputs, format);
    try {
      if (!path || path == standard_output || is_pipe_or_device(*path)) continue;
      write_file(*path, [&](std::ostream& out) { format.write(out, run); });
    } catch (const InputError&) {
      return;
    }
  }
}

void deliver(const Run& run, const Outputs& outputs, const Report& report) {
  // Files first: a reader of standard output that quits early ends the process.
  const Format* piped = nullptr;
  std::vector<std::string> failures;  // Held back, so that one full disk does not lose the run.
  for (const Format& format : formats) {
    const Argument path = path_of(outputs, format);
    if (path == standard_output) {
      piped = &format;
    } else if (path) {
      try {
        write_file(*path, [&](std::ostream& out) { format.write(out, run); });
      } catch (const InputError& error) {
        failures.emplace_back(error.what());
      }
    }
  }
  const bool is_usual =
      outputs.usual_html != nullptr && !outputs.html && placement_of_process().rank == 0;
  const std::string last_line = is_usual ? write_usual_html(run, outputs.usual_html) : "";
  if (outputs.spares_stdout) {
    std::cerr << report(run, stderr_terminal()) << last_line;
  } else if (piped == nullptr) {
    std::cout << report(run, stdout_terminal()) << last_line;
  } else {
    piped->write(std::cout, run);
    std::cerr << render_notes(run.notes, {}) << last_line;
  }
  if (!std::cout.flush()) {
    throw InputError(fmt::format("cannot write to standard output: {}", std::strerror(errno)));
  }
  if (!failures.empty()) throw InputError(joined(failures, ". Also, "));
}

}  // namespace headroom::cli
