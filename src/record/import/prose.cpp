#include "record/import/prose.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "headroom/error.hpp"
#include "model/card_names.hpp"
#include "model/parse.hpp"
#include "model/quantity_text.hpp"
#include "model/text.hpp"
#include "record/import/lines.hpp"
#include "record/import/naming.hpp"

namespace headroom::importing {
namespace {

/// Of a long file, only this much of each end is searched.
constexpr std::size_t searched_length = 8000;

bool is_row(std::string_view line) {
  std::string spaced(line);
  std::ranges::replace_if(spaced, [](char c) { return contains(",;|()", {&c, 1}); }, ' ');
  const auto words = words_of(spaced);
  const auto numbers =
      std::ranges::count_if(words, [](auto word) { return number_in(word).has_value(); });
  return 3 * numbers > std::ssize(words);
}

/// The lines that lead up to rows. What follows them asks and wonders: "would fp16 be faster?"
std::string introduction_of(std::string_view text) {
  std::string introduction;
  std::string pending;
  for (Lines lines(text); const auto line = lines.next();) {
    if (is_row(line->text)) {
      introduction += std::exchange(pending, {});
    } else {
      pending.append(line->text).append(1, '\n');
    }
  }
  return introduction;
}

template <class Value>
std::optional<Value> only_one(const std::set<Value>& values) {
  return values.size() == 1 ? std::optional(*values.begin()) : std::nullopt;
}

void read_work(std::string_view introduction, ProseFacts& facts) {
  std::set<Op> ops;
  std::set<DType> types;
  const auto words = name_words(introduction);
  for (std::size_t i = 0; i < words.size(); ++i) {
    Problem named;
    try {
      named = problem_named(words[i]);
    } catch (const InputError&) {
      return;  // A complex type.
    }
    // "Copy", "half" and "double" are everyday words too.
    if (named.op != Op::custom && named.op != Op::copy) ops.insert(named.op);
    if (i + 1 < words.size() && words[i + 1] == "precision") {
      named.dtype = dtype_among_words(words[i]);
    } else if (named.op == Op::custom && !has_digit(words[i])) {
      continue;
    }
    if (named.dtype) types.insert(*named.dtype);
  }
  facts.op = only_one(ops);
  facts.dtype = only_one(types);
}

}  // namespace

ProseFacts facts_in_prose(std::string_view text) {
  const std::string_view head = text.substr(0, searched_length);
  const std::string_view tail =
      text.substr(text.size() - std::min(text.size() - head.size(), searched_length));
  ProseFacts facts{.gpu = card_mentioned_in(std::string(head).append(tail))};
  read_work(introduction_of(head), facts);
  return facts;
}

}  // namespace headroom::importing
