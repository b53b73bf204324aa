#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "model/quantity_text.hpp"
#include "model/text.hpp"
#include "record/json_text.hpp"

// Lenient access to other programs' JSON: what is absent, or of another kind, is empty.
namespace headroom::importing {

/// Whether `"word"` is anywhere in the text, as a key or as a value.
inline bool has_quoted(std::string_view json, const std::string& word) {
  return find_in_long(json, '"' + word + '"') != std::string_view::npos;
}

inline std::string_view text_at(const JsonValue& object, std::string_view key) {
  const JsonValue* value = object.find(key);
  return value == nullptr ? std::string_view() : value->text;
}

inline bool is_true_at(const JsonValue& object, std::string_view key) {
  const JsonValue* value = object.find(key);
  return value != nullptr && value->truth;
}

inline std::span<const JsonValue> items_at(const JsonValue& object, std::string_view key) {
  const JsonValue* value = object.find(key);
  return value == nullptr ? std::span<const JsonValue>() : value->children;
}

/// A number, or a string that holds one.
inline std::optional<double> number_at(const JsonValue& object, std::string_view key) {
  const JsonValue* value = object.find(key);
  if (value == nullptr) return std::nullopt;
  return value->kind == JsonValue::Kind::number ? value->number : number_in(value->text);
}

/// The same, if it is above zero and no product of it can overflow.
inline std::optional<double> figure_at(const JsonValue& object, std::string_view key) {
  const auto number = number_at(object, key);
  return number >= 1e-15 && number <= 1e30 ? number : std::nullopt;
}

}  // namespace headroom::importing
