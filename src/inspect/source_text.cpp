#include "inspect/source_text.hpp"

#include <algorithm>

#include "record/files.hpp"

namespace headroom::inspect {

std::string read_source(const std::string& path) {
  std::string text = read_file(path);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

std::string_view take_source_line(std::string_view& source) {
  const std::string_view line = source.substr(0, source.find_first_of("\r\n"));
  source.remove_prefix(line.size());
  if (!source.empty()) source.remove_prefix(source.starts_with("\r\n") ? 2 : 1);
  return line;
}

void blank_comments(std::string& text) {
  for (std::size_t i = 0; i + 1 < text.size(); ++i) {
    if (text[i] == '"') {
      i = std::min(text.find_first_of("\"\n", i + 1), text.size());
    } else if (text[i] == '/' && (text[i + 1] == '/' || text[i + 1] == '*')) {
      const std::string_view closer = text[i + 1] == '/' ? "\n" : "*/";
      const std::size_t close = text.find(closer, i + 2);
      const std::size_t end = close == std::string::npos ? text.size() : close + closer.size();
      for (; i < end; ++i) text[i] = text[i] == '\n' ? '\n' : ' ';
      --i;
    }
  }
}

std::string replaced(std::string text, std::string_view part, std::string_view replacement) {
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos;
       at += replacement.size()) {
    text.replace(at, part.size(), replacement);
  }
  return text;
}

}  // namespace headroom::inspect
