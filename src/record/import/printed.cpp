#include "record/import/printed.hpp"

#include <algorithm>
#include <cmath>

#include "model/quantity_text.hpp"
#include "model/text.hpp"

namespace headroom::importing {
namespace {

// Wide enough for any real figure, and narrow enough that no product or ratio overflows.
constexpr double least_figure = 1e-15;
constexpr double most_figure = 1e30;

/// Half of the last digit, over all of the digits.
double rounding_error(std::string_view number) {
  double digits = 0;
  for (const char c : number.substr(0, number.find_first_of("eE"))) {
    if (is_digit(c)) digits = 10 * digits + (c - '0');
  }
  return 0.5 / digits;
}

/// The number with its points and commas exchanged.
std::string mirrored(std::string_view number) {
  std::string text(number);
  for (char& c : text) c = c == '.' ? ',' : c == ',' ? '.' : c;
  return text;
}

}  // namespace

std::string with_decimal_point(std::string_view number, std::optional<DecimalMark> mark) {
  if (mark != DecimalMark::comma) return std::string(number);
  std::string text = mirrored(number);
  const bool has_its_own_point = !contains(number, ",") && !has_ambiguous_comma(text);
  return number_in(text) && !(has_its_own_point && number_in(number)) ? text : std::string(number);
}

std::optional<Printed> printed_in(std::string_view number, std::optional<DecimalMark> mark) {
  if (!mark && contains(number, ",") && has_ambiguous_comma(number)) {
    throw ImportStopped(
        "the comma of " + in_quotes(number) +
        " could mark decimals or thousands; add --decimal comma or --decimal point");
  }
  const auto value = number_in(with_decimal_point(number, mark));
  if (!value || !(*value >= least_figure && *value <= most_figure)) return std::nullopt;
  return Printed{*value, rounding_error(number)};
}

std::optional<DecimalMark> decimal_mark_of(std::span<const std::string> cells, char separator) {
  int for_comma = 0;
  int for_point = 0;
  bool has_point = false;
  for (const std::string& cell : cells) {
    const std::string_view number = split_quantity(cell).number;
    const std::size_t last = number.find_last_of(".,");
    if (last == std::string_view::npos || !number_in(number)) continue;
    // A spreadsheet leaves as text what it cannot read.
    if (separator == ';' && number[last] == '.' && contains(number, "e")) continue;
    has_point = has_point || number[last] == '.';
    if (has_ambiguous_comma(number) || has_ambiguous_comma(mirrored(number))) continue;
    // Only the mark of thousands can repeat.
    const bool repeats = number.find(number[last]) != last;
    ++((number[last] == ',') != repeats ? for_comma : for_point);
  }
  if (for_comma > for_point) return DecimalMark::comma;
  if (for_point == 0 && has_point && separator == ';') {
    throw ImportStopped(
        "between semicolons, a point before three digits could mark decimals or thousands; add "
        "--decimal point or --decimal comma");
  }
  if (for_point > 0 || has_point) return DecimalMark::point;
  return separator == ';' ? std::optional(DecimalMark::comma) : std::nullopt;
}

std::optional<double> leading_number(std::string_view text) {
  text = trimmed(text);
  text = text.substr(0, text.find_first_not_of("0123456789.,"));
  return number_in(text.substr(0, text.find_last_not_of(".,") + 1));
}

}  // namespace headroom::importing
