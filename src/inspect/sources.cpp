#include "inspect/sources.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "inspect/source_text.hpp"
#include "record/files.hpp"

namespace headroom::inspect {
namespace {

/// Lines with no code of their own are kept where they lie this close between lines with some.
constexpr int longest_gap = 12;
constexpr std::size_t longest_line = 240;

std::map<std::string, std::string> lines_around(const std::string& path,
                                                const std::set<int>& used) {
  std::map<std::string, std::string> lines;
  // PTX from another machine names files that are not here.
  const std::string text = is_file_within_limit(path) ? read_source(path) : "";
  std::string_view rest = text;
  for (int number = 1; !rest.empty(); ++number) {
    std::string_view line = take_source_line(rest);
    const auto next = used.lower_bound(number);
    if (next == used.end()) break;
    const bool is_between = next != used.begin() && *next - *std::prev(next) <= longest_gap;
    if (*next != number && !is_between) continue;
    line = line.substr(0, line.find_last_not_of(" \t") + 1);
    std::size_t length = longest_line;
    while (length < line.size() && (line[length] & 0xC0) == 0x80) ++length;  // Inside a character.
    lines[std::to_string(number)] = line.substr(0, length);
  }
  return lines;
}

}  // namespace

Sources::Sources(const Program& program, const std::set<std::string>& symbols)
    : files_{{program.path}} {
  const ptx::Module& module = program.module;
  std::map<int, std::set<int>> used;
  for (const std::string& symbol : symbols) {
    for (const ptx::Function* function : module.reached_from(*module.find(symbol))) {
      used[function->place.file].insert(function->place.line);
      for (const auto& instruction : function->instructions) {
        used[instruction.place.file].insert(instruction.place.line);
      }
    }
  }
  const std::string named = resolved_path(program.path);
  for (auto& [file, lines] : used) {
    lines.erase(0);
    if (lines.empty()) continue;
    const std::string path =
        module.files.contains(file) ? resolved_path(module.files.at(file)) : named;
    if (path != named) {
      const std::string near = std::filesystem::proximate(path);
      files_.push_back({near.starts_with("..") ? path : near});
    }
    indices_[file] = path == named ? 0 : files_.size() - 1;
    files_[indices_[file]].lines.merge(lines_around(path, lines));
  }
}

std::optional<SourceLine> Sources::line_at(ptx::Place place) const {
  if (place.line == 0 || !indices_.contains(place.file)) return std::nullopt;
  return SourceLine{indices_.at(place.file), place.line};
}

std::string Sources::text_of(ptx::Place place) const {
  const auto line = line_at(place);
  return line ? fmt::format("{}:{}", files_[line->source].path, line->line) : files_.front().path;
}

}  // namespace headroom::inspect
