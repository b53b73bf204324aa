#include "report/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "model/text.hpp"

namespace headroom {
namespace {

constexpr std::size_t column_gap = 2;

// Select Graphic Rendition codes.
enum class Style { bold = 1, faint = 2, red = 31, green = 32, yellow = 33 };

std::string styled(std::string_view text, Style style, const Terminal& terminal) {
  if (!terminal.color) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(style), text);
}

std::string printable(std::string_view text) {
  std::string result(text);
  unsigned char previous = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if (byte < 0x20 || byte == 0x7f) result[i] = ' ';
    const bool is_c1_control = previous == 0xc2 && byte >= 0x80 && byte < 0xa0;
    if (is_c1_control) result[i - 1] = result[i] = ' ';
    previous = byte;
  }
  return result;
}

std::size_t width_of(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](unsigned char byte) { return (byte & 0xc0) != 0x80; });
}

Style style_of(FindingId id) {
  if (id == FindingId::at_limit) return Style::green;
  return id == FindingId::above_limit || id == FindingId::regression ? Style::red : Style::yellow;
}

}  // namespace

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)) {}

void Table::add_row(std::vector<std::string> cells) {
  cells.resize(columns_.size());
  for (auto& cell : cells) cell = printable(cell);
  rows_.push_back(std::move(cells));
}

void Table::add_title(std::string_view title) { titles_[rows_.size()] = printable(title); }

std::string Table::render(const Terminal& terminal) const {
  std::vector<std::string> header;
  std::vector<std::size_t> widths;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    std::size_t width = 0;
    for (const auto& row : rows_) width = std::max(width, width_of(row[i]));
    header.push_back(printable(columns_[i].title));
    widths.push_back(width == 0 ? 0 : std::max(width, width_of(header[i])));
  }

  std::size_t total = 0;
  for (const std::size_t width : widths) total += width == 0 ? 0 : column_gap + width;
  for (std::size_t i = widths.size(); i-- > 0 && total > terminal.width;) {
    if (columns_[i].is_optional && widths[i] > 0) total -= column_gap + std::exchange(widths[i], 0);
  }

  const auto line_of = [&](const std::vector<std::string>& cells) {
    std::string line;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::size_t padding = widths[i] - width_of(cells[i]);
      const std::size_t before = columns_[i].align == Align::right ? padding : 0;
      line.append(column_gap + before, ' ').append(cells[i]).append(padding - before, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    return line;
  };

  const std::string header_line = line_of(header);
  std::string text = header_line.empty() ? "" : styled(header_line, Style::faint, terminal) + '\n';
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    if (titles_.contains(i)) text += "  " + titles_.at(i) + '\n';
    text += line_of(rows_[i]) + '\n';
  }
  return text;
}

std::string heading(std::string_view text, const Terminal& terminal) {
  return styled(printable(text), Style::bold, terminal) + '\n';
}

std::string wrap(std::string_view text, const Terminal& terminal, std::string_view lead) {
  const std::string clean = printable(text);
  const std::size_t indent = width_of(lead);
  std::string lines = printable(lead);
  std::size_t column = indent;
  for (const std::string_view word : words_of(clean)) {
    if (column > indent && column + 1 + width_of(word) > terminal.width) {
      lines.append(1, '\n').append(indent, ' ');
      column = indent;
    }
    if (column > indent) {
      lines += ' ';
      ++column;
    }
    lines += word;
    column += width_of(word);
  }
  return lines + '\n';
}

std::string cut_to(std::string_view text, std::size_t most) {
  if (width_of(text) <= most) return std::string(text);
  std::size_t end = 0;
  for (std::size_t width = 3; width < most; ++width) {
    for (++end; end < text.size() && width_of(text.substr(end, 1)) == 0;) ++end;
  }
  return std::string(text.substr(0, end)) + "...";
}

std::string render_finding(const Finding& finding, const Terminal& terminal,
                           std::string_view subject, Detail detail) {
  std::string text = "  " + styled(name_of(finding.id), style_of(finding.id), terminal);
  if (finding.basis == Basis::inferred) text += " (inferred)";
  if (!subject.empty()) text += ": " + printable(subject);
  if (finding.line) text += fmt::format(", line {}", *finding.line);
  text += '\n' + wrap(finding.message, terminal, "    ");
  if (!finding.next_step.empty()) text += wrap(finding.next_step, terminal, "    Next: ");
  if (detail == Detail::full && !finding.ruled_out.empty()) {
    text += wrap(joined(finding.ruled_out, "; "), terminal, "    Ruled out: ");
  }
  return text;
}

std::string render_notes(std::span<const std::string> notes, const Terminal& terminal) {
  std::string text = notes.empty() ? "" : "\n";
  for (const auto& note : notes) text += wrap(note, terminal, "Note: ");
  return text;
}

}  // namespace headroom
