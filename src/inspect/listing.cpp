#include "inspect/listing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "headroom/error.hpp"
#include "inspect/source_text.hpp"
#include "model/text.hpp"

namespace headroom::inspect {
namespace {

bool opens_a_template(std::string_view head) {
  constexpr std::string_view keyword = "template";
  for (std::size_t at = 0; (at = head.find(keyword, at)) != std::string_view::npos;) {
    at += keyword.size();
    if (trimmed(head.substr(at)).starts_with('<')) return true;
  }
  return false;
}

/// A template that nothing instantiates leaves no trace in PTX, so it is looked for in the text.
std::set<std::string> template_names(const Program& program) {
  std::string text = read_source(program.path);
  blank_comments(text);
  std::set<std::string> names;
  for (std::size_t at = 0; (at = text.find("__global__", at)) != std::string::npos; ++at) {
    const std::size_t start = text.find_last_of(";}", at) + 1;
    if (!opens_a_template(std::string_view(text).substr(start, at - start))) continue;
    for (std::size_t open = at; (open = text.find('(', open + 1)) != std::string::npos;) {
      const std::string_view lead = trimmed(std::string_view(text).substr(at, open - at));
      if (lead.ends_with('>')) break;  // A specialisation, which is in the PTX.
      const auto words = ptx::names_in(lead);
      if (words.back().starts_with("__")) continue;  // An attribute, such as __launch_bounds__.
      const auto is_it = [&](const Signature& kernel) {
        return kernel.instance != kernel.name && kernel.answers_to(words.back());
      };
      if (std::ranges::none_of(program.kernels, is_it)) names.emplace(words.back());
      break;
    }
  }
  return names;
}

}  // namespace

std::string kernel_listing(const Program& program) {
  const std::set<std::string> templates = template_names(program);
  if (program.kernels.empty() && templates.empty()) {
    throw InputError(in_quotes(program.path) +
                     " has no kernel; give a file with a __global__ function");
  }
  std::string text = fmt::format(
      "{} has no launch line. Add one to it, or pass one with --launch. To start from:\n\n",
      in_quotes(program.path));
  std::set<std::string> lines;
  for (const Signature& kernel : program.kernels) {
    lines.insert(
        fmt::format("  {}\n    // headroom: {}\n", kernel.declared, kernel.starter_line()));
  }
  for (const std::string& name : templates) {
    lines.insert(fmt::format(
        "  {0}, a template\n    // headroom: {0}<...><<<(n + 255) / 256, 256>>>(float[n], ...)\n",
        name));
  }
  for (const std::string& line : lines) text += line;
  return text + "  and, once:\n    // headroom: --set n=16777216\n";
}

}  // namespace headroom::inspect
