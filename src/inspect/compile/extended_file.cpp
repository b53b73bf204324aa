#include "inspect/compile/extended_file.hpp"

#include <fmt/core.h>

#include <utility>

#include "headroom/error.hpp"
#include "model/text.hpp"
#include "record/files.hpp"

namespace headroom::inspect {
namespace {

constexpr std::size_t most_log_lines = 40;

/// The error that the line `name` led to: with its place, if that is in the user's code.
std::string error_from(std::string_view log, const std::string& name) {
  const std::size_t error = log.rfind(": error", log.find('\n', log.find(name)));
  const std::size_t start = log.rfind('\n', error) + 1;
  const std::string_view line = log.substr(start, log.find('\n', start) - start);
  return std::string(line.starts_with(name) ? line.substr(line.find(": ", line.find("error")) + 2)
                                            : line);
}

std::string source_of(const std::string& path, const std::map<std::string, std::string>& lines) {
  if (path.find_first_of("\"\n") != std::string::npos) {
    throw InputError(in_quotes(path) + " has a quote or a line break in its name; rename it");
  }
  std::string text = fmt::format("#include \"{}\"\n", path);
  for (const auto& [name, code] : lines) text += fmt::format("#line 1 \"{}.cu\"\n{}\n", name, code);
  return text;
}

}  // namespace

ExtendedFile compile_extended(const std::string& path, std::map<std::string, std::string> lines,
                              const Nvcc& nvcc) {
  for (ExtendedFile file;;) {
    Nvcc::Output output = nvcc.to_ptx("kernel", source_of(resolved_path(path), lines));
    if (output.succeeded) {
      file.ptx = std::move(output.product);
      return file;
    }
    const auto refused = std::erase_if(lines, [&](const auto& line) {
      const std::string name = line.first + ".cu";
      if (!contains(output.log, name)) return false;
      file.refusals[line.first] = error_from(output.log, name);
      return true;
    });
    if (refused == 0) fail_to_compile(path, output.log);
  }
}

void fail_to_compile(const std::string& path, std::string_view log) {
  std::string message = fmt::format("{} does not compile:", in_quotes(path));
  std::size_t count = 0;
  for (std::size_t at = 0; at < log.size() && count < most_log_lines;) {
    const std::string_view line = log.substr(at, log.find('\n', at) - at);
    at += line.size() + 1;
    if (trimmed(line).empty() || contains(line, "detected in the compilation of") ||
        line.starts_with("ptxas info") || contains(line, " from kernel.cu:")) {
      continue;
    }
    message.append("\n").append(line);
    ++count;
  }
  throw InputError(message);
}

}  // namespace headroom::inspect
