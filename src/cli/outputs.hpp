#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "headroom/run.hpp"
#include "report/table.hpp"

namespace headroom::cli {

/// Where a run goes besides the terminal. "-" is standard output, and {host}, {rank} and
/// {local_rank} stand for the process's own.
struct Outputs {
  Argument json{};
  Argument csv{};
  Argument html{};
  /// Where the page goes without `--html`. Nobody asked for it, so a failure there is no error.
  const char* usual_html = nullptr;
  /// Another program owns standard output: the report goes to standard error, and "-" is refused.
  bool spares_stdout = false;
};

void add_output_options(Command command, Outputs& outputs);

/// Throws InputError for a path that cannot be written, is named twice or is one of `inputs`. Call
/// it before the work.
void check_outputs(const Outputs& outputs, const std::vector<std::string>& inputs = {});

/// Writes the files that `deliver` can write again later. Any failure is left for it to report.
void save_unfinished(const Run& run, const Outputs& outputs);

using Report = std::function<std::string(const Run&, const Terminal&)>;

/// Writes the files, and prints the report unless one of them is standard output.
void deliver(const Run& run, const Outputs& outputs, const Report& report);

}  // namespace headroom::cli
