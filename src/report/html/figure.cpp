#include "report/html/figure.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "record/json_text.hpp"

namespace headroom::report {
namespace {

std::string json(const std::string& text) {
  std::string quoted;
  append_json_string(quoted, text);
  return quoted;
}

std::string json(double number) {
  return std::isfinite(number) ? fmt::format("{:.9g}", number) : "null";
}

template <class Item>
std::string json(const std::vector<Item>& items);

std::string json(const Axis& axis) {
  return fmt::format(
      R"({{"title":{},"scale":"{}","labels":{}}})", json(axis.title),
      std::array{"linear", "log", "log_bytes"}.at(static_cast<std::size_t>(axis.scale)),
      json(axis.labels));
}

std::string json(const Point& point) {
  return fmt::format("[{},{},{}]", json(point.x), json(point.y), json(point.tip));
}

std::string json(const Series& series) {
  return fmt::format(
      R"({{"name":{},"stroke":"{}","points":{}}})",
      json(series.name.empty() ? "Measured" : series.name),
      std::array{"dots", "curve", "roof", "guide"}.at(static_cast<std::size_t>(series.stroke)),
      json(series.points));
}

std::string json(const Range& range) {
  return fmt::format("[{},{}]", json(range.from), json(range.to));
}

std::string json(const Band& band) {
  return fmt::format(R"({{"label":{},"ranges":{},"fault":{}}})", json(band.label),
                     json(band.ranges), band.is_fault);
}

std::string json(const Step& step) {
  return fmt::format(R"({{"label":{},"from":{},"to":{},"tip":{},"total":{}}})", json(step.label),
                     json(step.from), json(step.to), json(step.tip), step.total);
}

template <class Item>
std::string json(const std::vector<Item>& items) {
  std::string list = "[";
  for (const Item& item : items) list += (list.size() > 1 ? "," : "") + json(item);
  return list + "]";
}

Markup framed(const std::string& title, const std::string& caption, const char* kind,
              const std::string& data) {
  const Markup canvas =
      element("canvas", {},
              {{"role", "img"}, {"aria-label", title}, {"data-kind", kind}, {"data-chart", data}});
  return element("figure", element("h3", title) + styled("div", kind, canvas) +
                               element("figcaption", caption)) +
         "\n";
}

}  // namespace

Markup markup_of(const Plot& plot) {
  return framed(plot.title, plot.caption, "plot",
                fmt::format(R"({{"x":{},"y":{},"series":{},"bands":{}}})", json(plot.x),
                            json(plot.y), json(plot.series), json(plot.bands)));
}

Markup markup_of(const Waterfall& waterfall) {
  return framed(
      waterfall.title, waterfall.caption, "waterfall",
      fmt::format(R"({{"unit":{},"steps":{}}})", json(waterfall.unit), json(waterfall.steps)));
}

}  // namespace headroom::report
