#include "report/html/markup.hpp"

#include <fmt/core.h>

#include <utility>

#include "model/text.hpp"

namespace headroom::report {

Markup::Markup(std::string_view text) {
  for (const char c : text) {
    if (contains("<>&\"'", {&c, 1})) {
      html_ += fmt::format("&#{};", static_cast<int>(c));
    } else {
      html_ += c;
    }
  }
}

Markup Markup::trusted(std::string html) {
  Markup markup;
  markup.html_ = std::move(html);
  return markup;
}

Markup& Markup::operator+=(const Markup& more) {
  html_ += more.html_;
  return *this;
}

Markup element(const char* tag, const Markup& content,
               std::initializer_list<Attribute> attributes) {
  std::string opening = tag;
  for (const auto& [name, value] : attributes) {
    opening += fmt::format(" {}=\"{}\"", name, Markup(value).html());
  }
  return Markup::trusted(fmt::format("<{}>{}</{}>", opening, content.html(), tag));
}

Markup if_any(const char* tag, std::string_view style, const Markup& content) {
  if (content.empty()) return {};
  return style.empty() ? element(tag, content) : styled(tag, style, content);
}

}  // namespace headroom::report
