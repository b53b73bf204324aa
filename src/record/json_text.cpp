#include "record/json_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <istream>
#include <nlohmann/json.hpp>
#include <utility>

#include "headroom/error.hpp"

namespace headroom {
namespace {

using Kind = JsonValue::Kind;

constexpr std::size_t usual_children = 4;

/// The receiver of nlohmann's SAX events.
class TreeBuilder {
 public:
  explicit TreeBuilder(const ItemTaker& take) : take_(take) {}

  JsonValue take_document() { return std::move(open_.front().children.front()); }

  bool null() { return add({}); }
  bool boolean(bool truth) { return add({.kind = Kind::boolean, .truth = truth}); }
  bool number_float(double number, const std::string&) {
    return add({.kind = Kind::number, .number = number});
  }
  bool number_integer(std::int64_t integer) {
    return add({.kind = Kind::number, .number = static_cast<double>(integer), .integer = integer});
  }
  bool number_unsigned(std::uint64_t integer) {
    if (integer > INT64_MAX) return number_float(static_cast<double>(integer), {});
    return number_integer(static_cast<std::int64_t>(integer));
  }
  bool string(const std::string& text) { return add({.kind = Kind::string, .text = text}); }
  bool binary(const nlohmann::json::binary_t&) { return false; }
  bool key(const std::string& name) {
    key_ = name;
    return true;
  }
  bool start_object(std::size_t) { return open(Kind::object); }
  bool start_array(std::size_t) { return open(Kind::list); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool parse_error(std::size_t, const std::string&, const std::exception& error) {
    constexpr std::size_t longest_reason = 200;  // It quotes the last token, which may be huge.
    const std::string_view reason = error.what();
    throw InputError(
        fmt::format("not valid JSON: {}", reason.substr(reason.find(' ') + 1, longest_reason)));
  }

 private:
  bool open(Kind kind) {
    if (open_.size() > max_json_depth) {
      throw InputError(fmt::format("the JSON nests more than {} deep", max_json_depth));
    }
    open_.push_back({.kind = kind, .key = std::exchange(key_, {})});
    return true;
  }

  bool close() {
    JsonValue finished = std::move(open_.back());
    open_.pop_back();
    key_ = std::move(finished.key);
    return add(std::move(finished));
  }

  bool add(JsonValue&& value) {
    JsonValue& parent = open_.back();
    value.key = std::exchange(key_, {});
    if (parent.kind != Kind::list || !take_(std::span(open_).subspan(1), value)) {
      if (parent.children.empty()) parent.children.reserve(usual_children);
      parent.children.push_back(std::move(value));
    }
    return true;
  }

  const ItemTaker& take_;
  std::vector<JsonValue> open_{JsonValue{}};  ///< The first only holds the document.
  std::string key_;
};

/// Text as a stream, without a copy. C++23 has std::spanbuf.
class ViewBuffer : public std::streambuf {
 public:
  explicit ViewBuffer(std::string_view text) {
    char* const begin = const_cast<char*>(text.data());
    setg(begin, begin, begin + text.size());
  }
};

JsonValue parse_stream(std::istream& in, const ItemTaker& take) {
  TreeBuilder builder(take);
  nlohmann::json::sax_parse(in, &builder);
  return builder.take_document();
}

ItemTaker top_list_taker(std::string_view key, std::function<void(const JsonValue&)> on_item) {
  return [key, on_item = std::move(on_item)](std::span<const JsonValue> enclosing,
                                             const JsonValue& item) {
    const bool is_streamed = enclosing.size() == 2 && enclosing.back().key == key;
    if (is_streamed) on_item(item);
    return is_streamed;
  };
}

}  // namespace

const JsonValue* JsonValue::find(std::string_view name) const {
  for (const JsonValue& child : children) {
    if (child.key == name && child.kind != Kind::null) return &child;
  }
  return nullptr;
}

JsonValue parse_json(std::istream& in, std::string_view streamed_key,
                     const std::function<void(const JsonValue&)>& on_item) {
  return parse_stream(in, top_list_taker(streamed_key, on_item));
}

JsonValue parse_json(std::string_view text, const ItemTaker& take) {
  ViewBuffer buffer(text);
  std::istream in(&buffer);
  return parse_stream(in, take);
}

JsonValue parse_json(std::string_view text, std::string_view streamed_key,
                     const std::function<void(const JsonValue&)>& on_item) {
  return parse_json(text, top_list_taker(streamed_key, on_item));
}

void append_json_string(std::string& out, std::string_view text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, is_plain)) {
    out.append(1, '"').append(text).append(1, '"');
  } else {
    out += nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
}

}  // namespace headroom
