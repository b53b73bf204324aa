#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace headroom::report {

/// A piece of a page. Every string that becomes one is escaped, so names stay text.
class Markup {
 public:
  Markup() = default;
  Markup(std::string_view text);
  Markup(const std::string& text) : Markup(std::string_view(text)) {}
  Markup(const char* text) : Markup(std::string_view(text)) {}

  /// For the program's own HTML, CSS and scripts only.
  static Markup trusted(std::string html);

  Markup& operator+=(const Markup& more);
  friend Markup operator+(Markup first, const Markup& second) { return first += second; }

  bool empty() const { return html_.empty(); }
  const std::string& html() const { return html_; }

 private:
  std::string html_;
};

struct Attribute {
  const char* name;
  std::string_view value;
};

Markup element(const char* tag, const Markup& content,
               std::initializer_list<Attribute> attributes = {});

/// An element with a class.
inline Markup styled(const char* tag, std::string_view style, const Markup& content) {
  return element(tag, content, {{"class", style}});
}

/// The same, but nothing if it has no content.
Markup if_any(const char* tag, std::string_view style, const Markup& content);

}  // namespace headroom::report
