#include "record/import/lines.hpp"

#include <csv.h>

#include <algorithm>

#include "model/quantity_text.hpp"
#include "model/text.hpp"

namespace headroom::importing {
namespace {

/// A quote that stays open for longer is a stray one, and must not swallow the rows below it.
constexpr int most_lines_in_cell = 20;
constexpr std::size_t usual_cells = 24;

class CsvRecord {
 public:
  CsvRecord(char separator, std::size_t length) {
    csv_init(&parser_, 0);
    csv_set_delim(&parser_, static_cast<unsigned char>(separator));
    csv_set_blk_size(&parser_, length + 1);
    cells.reserve(usual_cells);
  }
  CsvRecord(const CsvRecord&) = delete;
  CsvRecord& operator=(const CsvRecord&) = delete;
  ~CsvRecord() { csv_free(&parser_); }

  /// Whether the record ends with this line.
  bool add_line(std::string_view line) {
    csv_parse(&parser_, line.data(), line.size(), on_cell, on_end, this);
    csv_parse(&parser_, "\n", 1, on_cell, on_end, this);
    return ended_;
  }

  Cells cells;

 private:
  static void on_cell(void* text, std::size_t size, void* self) {
    static_cast<CsvRecord*>(self)->cells.emplace_back(trimmed({static_cast<char*>(text), size}));
  }
  static void on_end(int, void* self) { static_cast<CsvRecord*>(self)->ended_ = true; }

  csv_parser parser_{};
  bool ended_ = false;
};

Cells markdown_cells(std::string_view line) {
  line = trimmed(line);
  if (line.starts_with('|')) line.remove_prefix(1);
  if (line.ends_with('|')) line.remove_suffix(1);
  Cells cells;
  for (std::string_view cell : split(line, '|')) {
    while (cell.size() > 2 && cell.front() == cell.back() && contains("*`", cell.substr(0, 1))) {
      cell = cell.substr(1, cell.size() - 2);
    }
    cells.emplace_back(cell);
  }
  return cells;
}

bool continues_cell(std::string_view before, std::string_view word, Spacing spacing) {
  const bool opens = word.front() == '(' || word.front() == '[';
  if (opens && word.begin() - before.end() < 3 && !word.starts_with("[[")) return true;
  const bool is_narrow_gap = std::string_view(before.end(), word.begin()) == " ";
  if (spacing == Spacing::wide_gaps) return is_narrow_gap;
  if (!is_letter(word.back()) || !unit_named(word)) return false;
  if (number_in(before)) return true;
  return spacing == Spacing::units && before.size() > 1 && !unit_named(before) &&
         lowercase(before) != "size";
}

}  // namespace

std::optional<Line> Lines::next() {
  while (!rest_.empty()) {
    std::string_view text = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(std::min(text.size() + 1, rest_.size()));
    ++number_;
    while (text.starts_with("> ")) text.remove_prefix(2);
    if (text.find_first_not_of(" \t,;|:+=-_*%#`>") != std::string_view::npos) {
      return Line{text, number_};
    }
  }
  return std::nullopt;
}

std::size_t Lines::count() const {
  return 1 + static_cast<std::size_t>(std::count(rest_.begin(), rest_.end(), '\n'));
}

Cells cells_of(std::string_view line, char separator, Lines& rest) {
  if (separator == '|' && !line.starts_with('"')) return markdown_cells(line);
  CsvRecord record(separator, line.size());
  if (record.add_line(line)) return std::move(record.cells);

  const std::size_t before_the_quote = record.cells.size();
  Lines ahead = rest;
  for (int i = 0; i < most_lines_in_cell; ++i) {
    const auto next = ahead.next();
    if (!next || !record.add_line(next->text)) continue;
    rest = ahead;
    return std::move(record.cells);
  }
  record.cells.resize(before_the_quote);
  return std::move(record.cells);
}

Cells cells_of(std::string_view line, char separator) {
  Lines nothing;
  return cells_of(line, separator, nothing);
}

Cells spaced_cells(std::string_view line, Spacing spacing) {
  Cells cells;
  std::string_view before;
  for (const std::string_view word : words_of(line)) {
    if (!cells.empty() && continues_cell(before, word, spacing)) {
      cells.back().append(1, ' ').append(word);
    } else {
      cells.emplace_back(word);
    }
    before = word;
  }
  return cells;
}

std::string_view text_after(std::string_view text, std::string_view label) {
  const std::size_t at = text.find(label);
  return at == std::string_view::npos ? "" : trimmed(text.substr(at + label.size()));
}

bool has_digit(std::string_view text) { return std::any_of(text.begin(), text.end(), is_digit); }

}  // namespace headroom::importing
