#include "record/import/log_line.hpp"

#include <algorithm>
#include <set>

#include "model/parse.hpp"
#include "model/text.hpp"
#include "record/import/table_header.hpp"

namespace headroom::importing {
namespace {

constexpr std::size_t longest_log_line = 4000;
constexpr std::string_view sentence_words =
    " i my we our you the is are was it its but than should would could takes get got has have "
    "this that when which expect expected around about ";
constexpr std::string_view launch_words =
    " block blocks blk tile tiles grid dimgrid dimblock thread threads warp warps cluster cta mma "
    "wmma kernel filter stride strides ";

/// Takes a word, a number, a quoted text, a tuple of sizes or one mark off the front.
std::string_view take_token(std::string_view& text) {
  text = trimmed(text);
  std::size_t end = 0;
  if (text.starts_with('"') || text.starts_with('\'')) end = text.find(text[0], 1) + 1;
  if (text.size() > 1 && contains("([", text.substr(0, 1)) && is_digit(text[1])) {
    const std::size_t stop = text.find_first_not_of("0123456789, ", 1);
    const std::string_view tuple = text.substr(0, stop);
    const bool is_closed = stop < text.size() && contains(")]", text.substr(stop, 1));
    if (contains(tuple, ",") && (is_closed || tuple.ends_with(", ")))
      end = stop + (is_closed ? 1 : 0);
  }
  for (const bool is_word = end == 0; is_word && end < text.size(); ++end) {
    const bool is_in_number = text[end] == ',' && is_digit(text[0]) && is_digit(text[end - 1]) &&
                              end + 1 < text.size() && is_digit(text[end + 1]);
    if (!is_in_number && contains(" \t,;|()[]{}=:`", text.substr(end, 1))) break;
  }
  const std::string_view token = text.substr(0, std::max<std::size_t>(end, 1));
  text.remove_prefix(token.size());
  return token;
}

/// "ms/iter" is "ms".
std::string_view bare_unit(std::string_view unit) {
  for (const std::string_view each : {".", "/iter", "/it", "/run", "/call", "/op"}) {
    if (unit.ends_with(each)) unit.remove_suffix(each.size());
  }
  return unit;
}

bool is_speed(const std::optional<WrittenUnit>& unit) {
  return unit && (unit->dimension == Dimension::time || is_rate(unit->dimension));
}

class LogScanner {
 public:
  explicit LogScanner(std::string_view text) : rest_(text) {
    while (!trimmed(rest_).empty()) read(take_token(rest_));
    if (ops_.size() == 1) line.op = *ops_.begin();
    if (types_.size() == 1) line.dtype = *types_.begin();
  }

  LogLine line;

 private:
  void read(std::string_view token) {
    const char first = token.front();
    const bool is_tuple = token.size() > 1 && (first == '(' || first == '[');
    if (token == "=" || token == ":") {
      mark_ = words_.empty() ? '\0' : first;
    } else if (is_tuple) {
      const bool is_open = token.ends_with(' ');
      read_shape(is_open ? std::string(token.substr(0, token.size() - 2)) + ')'
                         : std::string(token));
    } else if (is_digit(first)) {
      read_number(token);
    } else if (mark_ == '=' && token != "(" && token != "[") {
      // A value may hold a colon, as "f16:row" does.
      if (rest_.starts_with(':') && rest_.size() > 1 && is_letter(rest_[1])) {
        rest_.remove_prefix(1);
        token = {token.begin(), take_token(rest_).end()};
      }
      const bool is_quoted = token.size() > 1 && (first == '"' || first == '\'');
      add(take_key(), is_quoted ? token.substr(1, token.size() - 2) : token);
    } else if (contains(",;|", token)) {
      take_name(words_.size());
      mark_ = '\0';
    } else if (std::ranges::any_of(token, is_letter)) {
      read_word(token);
    }
  }

  void read_word(std::string_view word) {
    if (!rest_.starts_with('=')) read_mentions(word);
    words_.emplace_back(word.substr(word.find_first_not_of('-')));
    mark_ = '\0';
  }

  void read_mentions(std::string_view word) {
    const std::string lower = lowercase(word);
    line.is_sentence = line.is_sentence || is_among(sentence_words, lower);
    if (lower.size() > 1 && lower != "min" && is_speed(unit_named(lower))) line.unit = word;
    // "Copy", "half" and "double" are everyday words too.
    const Problem named = problem_named(word);
    if (named.op != Op::custom && named.op != Op::copy) ops_.insert(named.op);
    const bool says_type = named.op != Op::custom || has_digit(word) || lower.starts_with("torch.");
    if (named.dtype && says_type) types_.insert(*named.dtype);
    if (lower.ends_with("precision")) {
      const auto before = name_words(lower.size() > 9 || words_.empty() ? lower : words_.back());
      if (const auto type = dtype_among_words(before.at(0))) types_.insert(*type);
    }
  }

  void read_number(std::string_view token) {
    auto [digits, suffix] = split_quantity(token);
    if (suffix.size() > 1 && contains("xX*^\xC3", suffix.substr(0, 1)) && has_digit(suffix) &&
        is_digit(suffix.back())) {
      return read_shape(std::string(token));
    }
    std::string_view ahead = rest_;
    if (suffix.empty() && !trimmed(rest_).empty()) {
      const std::string_view next = take_token(ahead);
      const bool is_key = ahead.starts_with('=') || ahead.starts_with(':');
      if (!is_key && unit_named(bare_unit(next))) {
        suffix = next;
        rest_ = ahead;
      }
    }
    std::optional<WrittenUnit> unit;
    if (!suffix.empty()) unit = unit_named(bare_unit(suffix));
    const bool follows_size =
        mark_ == '\0' && !words_.empty() && words_.back().size() == 1 && size_slot(words_.back());
    if (unit && !(follows_size && !is_speed(unit))) {
      // "5 ms (200 GB/s)" are figures of one implementation.
      if (const std::string key = take_key(); !key.empty()) figure_key_ = key;
      add((is_speed(unit) ? figure_key_ : std::exchange(figure_key_, "")) + ' ' +
              std::string(bare_unit(suffix)),
          digits);
      if (is_speed(unit)) line.measures |= 1U << static_cast<unsigned>(unit->dimension);
    } else if (mark_ != '\0' || follows_size ||
               (!words_.empty() && lowercase(words_.back()).ends_with("flops"))) {
      const std::string key = take_key();
      if (const auto named = key.size() > 1 ? unit_named(key) : std::nullopt; is_speed(named)) {
        line.measures |= 1U << static_cast<unsigned>(named->dimension);
      }
      add(key, token);
    }
  }

  void read_shape(const std::string& shape) {
    const auto is_of_launch = [](const auto& word) {
      return is_among(launch_words, lowercase(word));
    };
    std::string_view ahead = rest_;
    const bool is_launch = std::ranges::any_of(words_, is_of_launch) ||
                           (!trimmed(ahead).empty() && is_of_launch(take_token(ahead)));
    const std::string key = mark_ != '\0' ? take_key() : "";
    take_name(words_.size());
    if (!is_launch) add(key.empty() || (mark_ == ':' && !size_slot(key)) ? "shape" : key, shape);
    mark_ = '\0';
  }

  /// The last word is the label, and those before the line's first label are its name.
  std::string take_key() {
    const bool has_two =
        words_.size() > 1 && is_among(" size len length ", lowercase(words_.back()));
    const bool is_first = line.measures == 0 && line.name.empty();
    if (!words_.empty() && (is_first || mark_ == '=')) take_name(words_.size() - (has_two ? 2 : 1));
    return joined(std::exchange(words_, {}), " ");
  }

  void take_name(std::size_t count) {
    const auto end = words_.begin() + static_cast<std::ptrdiff_t>(count);
    if (line.name.empty() && line.measures == 0) line.name = joined({words_.begin(), end}, " ");
    words_.erase(words_.begin(), end);
  }

  void add(const std::string& label, std::string_view cell) {
    line.row.add(label, cell);
    mark_ = '\0';
  }

  std::string_view rest_;
  std::vector<std::string> words_;
  char mark_ = '\0';  ///< What follows the words: "=" or ":".
  std::string figure_key_;
  std::set<Op> ops_;
  std::set<DType> types_;
};

}  // namespace

LogLine read_log_line(std::string_view text) {
  return LogScanner(text.substr(0, longest_log_line)).line;
}

}  // namespace headroom::importing
