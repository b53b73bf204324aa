#pragma once

#include <nlohmann/json.hpp>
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

inline std::string_view text_at(const Json& object, std::string_view key) {
  const Json* value = member_of(object, key);
  if (value == nullptr || !value->is_string()) return {};
  return value->get_ref<const std::string&>();
}

inline bool is_true_at(const Json& object, std::string_view key) {
  const Json* value = member_of(object, key);
  return value != nullptr && value->is_boolean() && value->get<bool>();
}

inline std::span<const Json> items_at(const Json& object, std::string_view key) {
  const Json* value = member_of(object, key);
  if (value == nullptr || !value->is_array()) return {};
  return value->get_ref<const Json::array_t&>();
}

/// A number, or a string that holds one.
inline std::optional<double> number_at(const Json& object, std::string_view key) {
  const Json* value = member_of(object, key);
  if (value == nullptr) return std::nullopt;
  return value->is_number() ? value->get<double>() : number_in(text_at(object, key));
}

/// The same, if it is above zero and no product of it can overflow.
inline std::optional<double> figure_at(const Json& object, std::string_view key) {
  const auto number = number_at(object, key);
  return number >= 1e-15 && number <= 1e30 ? number : std::nullopt;
}

}  // namespace headroom::importing
