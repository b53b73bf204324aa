#include "record/import/format.hpp"

#include <strings.h>

#include <algorithm>

#include "model/text.hpp"

namespace headroom::embedded {
extern const std::string_view formats_txt;
}

namespace headroom::importing {
namespace {

/// The whole text, and then what each wildcard took.
using Captures = std::vector<std::string_view>;

/// Takes a piece of a pattern, which has no star, off the front of the text.
bool take_piece(std::string_view piece, std::string_view& text, Captures& captures) {
  for (const char c : piece) {
    std::size_t length = text.empty() ? 0 : 1;
    if (c == ' ' || c == '#') {
      constexpr std::size_t longest_run = 400;
      const std::string_view run = text.substr(0, longest_run);
      length = std::min(run.find_first_not_of(c == ' ' ? " \t" : "0123456789."), run.size());
    } else if (c != '?' && length > 0 && c != text[0] &&
               !(is_letter(c) && (c ^ text[0]) == 'a' - 'A')) {
      return false;
    }
    if (length == 0) return false;
    if (c == '#' || c == '?') captures.push_back(text.substr(0, length));
    text.remove_prefix(length);
  }
  return true;
}

/// A star takes as little as it can and never gives back, so the cost is linear in the text.
bool matches(std::string_view pattern, std::string_view text, Captures& captures) {
  captures.assign(1, text);
  std::size_t star = pattern.find('*');
  if (!take_piece(pattern.substr(0, star), text, captures)) return false;
  while (star != std::string_view::npos) {
    pattern.remove_prefix(star + 1);
    star = pattern.find('*');
    const std::size_t kept = captures.size();
    for (std::size_t skipped = pattern.empty() ? text.size() : 0;; ++skipped) {
      if (skipped > text.size()) return false;
      const bool is_literal = !pattern.empty() && !contains(" #?*", pattern.substr(0, 1));
      if (is_literal && (skipped == text.size() || (text[skipped] | ' ') != (pattern[0] | ' ')))
        continue;
      captures.resize(kept);
      captures.push_back(text.substr(0, skipped));
      std::string_view rest = text.substr(skipped);
      if (!take_piece(pattern.substr(0, star), rest, captures)) continue;
      if (star == std::string_view::npos && !rest.empty()) continue;
      text = rest;
      break;
    }
  }
  return text.empty();
}

bool matches_any(const auto& rule, std::string_view text, Captures& captures) {
  return std::ranges::any_of(rule.patterns,
                             [&](auto pattern) { return matches(pattern, text, captures); });
}

std::string filled(std::string_view result, const Captures& captures) {
  std::string text;
  for (std::size_t i = 0; i < result.size(); ++i) {
    if (result[i] == '$') {
      text += trimmed(captures.at(static_cast<std::size_t>(result[++i] - '0')));
    } else if (result[i] == '\\') {
      ++i;
      text += result[i] == 'n' ? '\n' : result[i];
    } else {
      text += result[i];
    }
  }
  return text;
}

}  // namespace

Format::Format(std::string_view text) {
  // A tool shows itself in its header or its footer.
  constexpr std::size_t end = 1 << 20;
  const auto has = [&](std::string_view sign) {
    return find_in_long(text.substr(0, end), sign) != std::string_view::npos ||
           (text.size() > end && contains(text.substr(text.size() - end), sign));
  };
  bool applies = false;
  for (const std::string_view line : split(embedded::formats_txt, '\n')) {
    const std::string_view kind = line.substr(0, line.find(' '));
    std::string_view rest = text_after(line, " ");
    if (kind == "format") applies = false;
    if (kind == "sign") applies = applies || has(rest);
    if (!applies) continue;
    if (kind == "unit") unit = rest;
    if (kind == "refuse") refusal = rest;
    if (kind == "all") cells_.push_back({"", {"*"}, rest});
    if (kind != "line" && kind != "label" && kind != "cell") continue;
    Rule rule{.label = {}, .patterns = {}, .result = text_after(rest, "=>")};
    if (kind == "cell") rule.label = rest.substr(0, rest.find(':'));
    if (kind == "cell") rest = text_after(rest, ":");
    for (rest = rest.substr(0, rest.find(" =>")); !rest.empty(); rest = text_after(rest, " | ")) {
      rule.patterns.push_back(rest.substr(0, rest.find(" | ")));
    }
    (kind == "line" ? lines_ : kind == "label" ? labels_ : cells_).push_back(std::move(rule));
  }
}

std::string Format::with_lines_rewritten(std::string text) const {
  if (lines_.empty()) return text;
  std::string rewritten;
  Captures captures;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    const std::string_view bare = trimmed(line.substr(line.starts_with("> ") ? 2 : 0));
    const auto rule = std::ranges::find_if(
        lines_, [&](const Rule& one) { return matches_any(one, bare, captures); });
    rewritten.append(rule == lines_.end() ? line : filled(rule->result, captures)) += '\n';
  }
  return rewritten;
}

std::string Format::renamed(const std::string& label) const {
  Captures captures;
  for (const Rule& rule : labels_) {
    if (matches_any(rule, label, captures)) return filled(rule.result, captures);
  }
  return label;
}

void Format::complete(std::string_view line, LabelledCells& row) const {
  const auto own = std::ssize(row.labels);
  Captures captures;
  for (const Rule& rule : cells_) {
    const auto place =
        std::find_if(row.labels.begin(), row.labels.begin() + own,
                     [&](const std::string& label) {
                       return label.size() == rule.label.size() &&
                              strncasecmp(rule.label.data(), label.c_str(), rule.label.size()) == 0;
                     }) -
        row.labels.begin();
    if (!rule.label.empty() && place == own) continue;
    const std::string text(rule.label.empty() ? trimmed(line) : row.cells.begin()[place]);
    if (!matches_any(rule, text, captures)) continue;
    for (const std::string_view cell : split(rule.result, ';')) {
      row.add(cell.substr(0, cell.find('=')), filled(text_after(cell, "="), captures));
    }
  }
}

}  // namespace headroom::importing
