#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "model/format.hpp"
#include "report/terminal.hpp"

namespace headroom::report {
namespace {

constexpr std::size_t height = 10;
constexpr std::size_t margin = 8;  // For the values of y, left of the axis.
constexpr std::size_t least_width = 20;
constexpr std::size_t most_width = 80;
constexpr std::string_view symbols = "*o+x#@";

class Canvas {
 public:
  Canvas(const Plot& plot, std::size_t width) : axis_(plot.x), width_(width) {
    for (const Series& series : plot.series) {
      for (const Point& point : series.points) {
        left_ = std::min(left_, point.x);
        right_ = std::max(right_, point.x);
        top_ = std::max(top_, point.y);
      }
    }
  }

  std::size_t column_of(double at) const {
    const auto scaled = [&](double x) { return axis_.scale == Scale::linear ? x : std::log(x); };
    return cell(scaled(at) - scaled(left_), scaled(right_) - scaled(left_), width_);
  }

  /// Where points meet, the first stays.
  void draw(const Point& point, char symbol) {
    char& place = rows_[cell(point.y, top_, height)][column_of(point.x)];
    if (place == ' ') place = symbol;
  }

  std::string render() const {
    std::string text;
    for (std::size_t row = height; row-- > 0;) {
      const double y = top_ * static_cast<double>(row) / (height - 1);
      const std::string_view cells = rows_[row];
      text += fmt::format("{:>{}} |{}\n", row % 3 == 0 ? rounded(y) : "", margin,
                          cells.substr(0, cells.find_last_not_of(' ') + 1));
    }
    return text + fmt::format("{0:{1}} +{0:-<{2}}\n{0:{1}}  {3}\n", "", margin, width_, labels());
  }

 private:
  /// The two ends, and as many of the axis's own labels as there is room for.
  std::string labels() const {
    const auto& own = axis_.labels;
    const std::string last = own.empty() ? fmt::format("{:.0f}", right_) : own.back();
    std::string line = own.empty() ? fmt::format("{:.0f}", left_) : own.front();
    for (std::size_t i = 0; i < own.size(); ++i) {
      const std::size_t end = column_of(static_cast<double>(i)) + own[i].size() / 2;
      if (end <= line.size() + own[i].size() || end + last.size() >= width_) continue;
      line += fmt::format("{:>{}}", own[i], end - line.size());
    }
    return line + fmt::format(" {:>{}}", last, width_ - std::min(width_, line.size() + 1));
  }

  static std::size_t cell(double value, double span, std::size_t cells) {
    const double share = value / span;
    if (!(share > 0 && share <= 1)) return 0;
    return static_cast<std::size_t>(std::lround(share * static_cast<double>(cells - 1)));
  }

  const Axis& axis_;
  std::size_t width_;
  double left_ = HUGE_VAL;
  double right_ = 0;
  double top_ = 0;
  std::vector<std::string> rows_{height, std::string(width_, ' ')};
};

}  // namespace

std::string draw_plot(const Plot& plot, const TextStyle& style) {
  const std::string indent(margin + 2, ' ');
  const std::size_t width =
      std::clamp(style.width, least_width + indent.size(), most_width + indent.size()) -
      indent.size();
  Canvas canvas(plot, width);
  std::string legend;
  for (std::size_t i = 0; i < plot.series.size(); ++i) {
    const auto& [name, stroke, points] = plot.series[i];
    const char symbol = symbols[i % symbols.size()];
    if (!name.empty()) legend += fmt::format("{}{} {}", legend.empty() ? "" : ", ", symbol, name);
    for (const Point& point : points) canvas.draw(point, symbol);
  }
  std::string text = canvas.render();
  for (const Band& band : plot.bands) {
    std::string marks(width, ' ');
    for (const auto& [from, to] : band.ranges) {
      for (std::size_t i = canvas.column_of(from); i <= canvas.column_of(to); ++i) marks[i] = '^';
    }
    marks.erase(marks.find_last_of('^') + 1);
    text += indent + marks + "\n" + wrap("^ " + band.label, style, indent);
  }
  return legend.empty() ? text : text + wrap(legend, style, indent);
}

}  // namespace headroom::report
