#include "model/parse.hpp"

#include <fmt/core.h>

#include <cmath>
#include <string>

#include "headroom/error.hpp"
#include "model/format.hpp"
#include "model/quantity_text.hpp"
#include "model/text.hpp"

namespace headroom {
namespace {

// Wide enough for any real job, and narrow enough that no product or ratio overflows.
constexpr double least_quantity = 1e-15;
constexpr double most_quantity = 1e30;

[[noreturn]] void refuse(std::string_view text, std::string_view fault, std::string_view example) {
  throw InputError(fmt::format("{} {}; write it like {}", in_quotes(text), fault, example));
}

double in_range(double value, std::string_view text, std::string_view example) {
  if (!(value > 0)) refuse(text, "must be more than zero", example);
  if (!(value >= least_quantity && value <= most_quantity))
    refuse(text, "is out of range", example);
  return value;
}

double parse_quantity(std::string_view text, Dimension wanted, std::string_view what,
                      std::string_view example) {
  const auto [digits, unit_text] = split_quantity(text);
  const auto number = number_in(digits);
  if (!number) refuse(text, fmt::format("is not {}", what), example);

  const bool is_count = wanted == Dimension::bytes || wanted == Dimension::flops;
  if (unit_text.empty()) {
    if (!is_count) refuse(text, "has no unit", example);
    return in_range(*number, text, example);
  }
  auto unit = unit_named(unit_text);
  if (!unit && is_count) {  // A bare prefix: "137G".
    unit = unit_named(std::string(unit_text) + (wanted == Dimension::bytes ? "B" : "flop"));
  }
  const bool is_plural_flop = wanted == Dimension::flops && unit &&
                              unit->dimension == Dimension::flop_rate && !contains(unit_text, "/");
  if (!unit || (unit->dimension != wanted && !is_plural_flop)) {
    refuse(text, fmt::format("is not {}", what), example);
  }
  if (wanted == Dimension::bandwidth && (unit_text == "Gbps" || unit_text == "Gb/s")) {
    refuse(text, "is in bits, or else has a small b", example);
  }
  // No time is written as thousands of a unit as often as with a decimal comma, nor the reverse.
  if (wanted == Dimension::time && has_ambiguous_comma(digits)) {
    refuse(text, "has a comma that could mark decimals or thousands", example);
  }
  return in_range(*number * unit->scale, text, example);
}

void append_range(std::string_view text, std::vector<std::int64_t>& sizes) {
  constexpr std::string_view example = "1024:40960:1024 (first:last:step) or 256:8192:x2";
  const auto parts = split(text, ':');
  if (parts.size() > 3) refuse(text, "is not a range", example);
  const std::int64_t first = parse_size(parts[0]);
  const std::int64_t last = parts.size() > 1 ? parse_size(parts[1]) : first;
  if (last < first) refuse(text, "ends before it starts", example);

  const std::string_view stride = parts.size() == 3 ? parts[2] : parts[0];
  const bool multiplies = stride.starts_with('x') || stride.starts_with('*');
  if (number_in(stride.substr(multiplies ? 1 : 0)) == (multiplies ? 1 : 0)) {
    refuse(text, "has a step that never advances", example);
  }
  const std::int64_t step = parse_size(stride.substr(multiplies ? 1 : 0));
  for (std::int64_t size = first; size <= last; size = multiplies ? size * step : size + step) {
    if (std::ssize(sizes) == max_sizes_in_range) {
      throw InputError(fmt::format("{} makes more than {} sizes; take a larger step",
                                   in_quotes(text), with_commas(max_sizes_in_range)));
    }
    sizes.push_back(size);
    if (multiplies && size > last / step) break;
  }
}

}  // namespace

Seconds parse_seconds(std::string_view text) {
  return Seconds{parse_quantity(text, Dimension::time, "a time", "5.7ms, 7851us or 2s")};
}

Bytes parse_bytes(std::string_view text) {
  return Bytes{parse_quantity(text, Dimension::bytes, "a size in bytes", "92160, 16MiB or 1.5GB")};
}

Flops parse_flops(std::string_view text) {
  return Flops{
      parse_quantity(text, Dimension::flops, "a count of operations", "3.84e7 or 137GFLOP")};
}

Bandwidth parse_bandwidth(std::string_view text) {
  return Bandwidth{parse_quantity(text, Dimension::bandwidth, "a bandwidth", "60GB/s or 56GiB/s")};
}

FlopRate parse_flop_rate(std::string_view text) {
  return FlopRate{
      parse_quantity(text, Dimension::flop_rate, "a rate of operations", "380GFLOPS or 65TFLOP/s")};
}

AnyRate parse_rate(std::string_view text) {
  const auto unit = unit_named(split_quantity(text).unit);
  if (unit && unit->dimension == Dimension::bandwidth) return parse_bandwidth(text);
  // Nobody quotes a count as a rate, so "480 TFLOP" has only lost its "/s".
  const bool lacks_seconds = unit && unit->dimension == Dimension::flops;
  return FlopRate{parse_quantity(text, lacks_seconds ? Dimension::flops : Dimension::flop_rate,
                                 "a rate", "380GFLOPS, 65TFLOP/s or 60GB/s")};
}

Hertz parse_clock(std::string_view text) {
  constexpr std::string_view example = "1695 or 1.695GHz";
  const Hertz clock{split_quantity(text).unit.empty()
                        ? 1e6 * parse_number(text)
                        : parse_quantity(text, Dimension::frequency, "a clock", example)};
  if (!(clock >= Hertz{1e7} && clock <= Hertz{5e10})) {
    refuse(text, "is not between 10 and 50,000 MHz", example);
  }
  return clock;
}

double parse_fraction(std::string_view text) {
  const auto [digits, unit] = split_quantity(text);
  const auto number = number_in(digits, Comma::marks_decimals);
  if (!number || *number < 0 || !(unit.empty() || unit == "%")) {
    refuse(text, "is not a percentage", "5%");
  }
  if (unit.empty() && *number >= 1) refuse(text, "needs a percent sign", "5%");
  return unit.empty() ? *number : *number / 100;
}

double parse_number(std::string_view text) {
  const auto number = number_in(text);
  if (!number) refuse(text, "is not a number", "852 or 19.5");
  return in_range(*number, text, "852 or 19.5");
}

Capability parse_capability(std::string_view text) {
  const std::string lower = lowercase(trimmed(text));
  std::string_view rest = lower;
  for (const std::string_view prefix : {"sm_", "sm", "compute_"}) {
    if (rest.starts_with(prefix)) rest.remove_prefix(prefix.size());
  }
  if (rest.ends_with('a') || rest.ends_with('f')) rest.remove_suffix(1);

  std::string digits(rest);
  const std::size_t point = digits.find_first_of(".,");
  if (point != std::string::npos && point + 2 == digits.size()) digits.erase(point, 1);
  if (digits.size() == 1) digits += '0';
  if (digits.size() < 2 || digits.size() > 3 || digits.front() == '0' ||
      digits.find_first_not_of("0123456789") != std::string::npos) {
    refuse(text, "is not a compute capability", "8.6 or sm_86");
  }
  const int number = std::stoi(digits);
  return {number / 10, number % 10};
}

std::optional<DType> dtype_named(std::string_view text) {
  constexpr std::pair<std::string_view, DType> other_names[] = {
      {"fp16", DType::f16},      {"half", DType::f16},    {"float16", DType::f16},
      {"bfloat16", DType::bf16}, {"fp32", DType::f32},    {"float", DType::f32},
      {"single", DType::f32},    {"float32", DType::f32}, {"fp64", DType::f64},
      {"double", DType::f64},    {"float64", DType::f64}, {"int8", DType::u8},
      {"uint8", DType::u8},      {"i8", DType::u8},       {"s8", DType::u8}};
  const std::string lower = lowercase(trimmed(text));
  std::string_view name = lower;
  if (name.starts_with("torch.")) name.remove_prefix(6);
  for (const auto& [other, type] : other_names) {
    if (name == other) return type;
  }
  return from_name<DType>(name);
}

DType parse_dtype(std::string_view text) {
  if (const auto type = dtype_named(text)) return *type;
  throw InputError(in_quotes(text) + " is not a type; choose u8, f16, bf16, tf32, f32 or f64");
}

std::int64_t parse_size(std::string_view text) {
  const auto [digits, suffix] = split_quantity(text);
  const auto number = number_in(digits);
  const auto unit = suffix.empty()
                        ? WrittenUnit{Dimension::bytes, 1}
                        : unit_named(std::string(suffix) + (suffix.size() == 1 ? "ib" : "b"));
  if (!number || !unit || unit->dimension != Dimension::bytes) {
    refuse(text, "is not a size", "4096 or 4k");
  }
  const double size = *number * unit->scale;
  if (!(size >= 1) || size != std::floor(size)) {
    refuse(text, "is not a whole number of at least 1", "4096 or 4k");
  }
  if (size > static_cast<double>(max_size)) {
    throw InputError(in_quotes(text) + " is too large; a size is at most 2^40");
  }
  return static_cast<std::int64_t>(size);
}

Shape parse_shape(std::string_view text) {
  constexpr std::string_view example = "5672x10864 or 4096x4096x4096";
  std::string plain = lowercase(trimmed(text));
  if (plain.size() > 100) refuse(text, "is not a shape", example);
  for (const std::string_view sign : {"*", "\u00D7"}) {
    for (std::size_t at = plain.find(sign); at != std::string::npos; at = plain.find(sign)) {
      plain.replace(at, sign.size(), 1, 'x');
    }
  }
  std::string_view body = plain;
  if (body.size() > 2 && contains("([", body.substr(0, 1))) body = body.substr(1, body.size() - 2);
  if (body.ends_with("^2") || body.ends_with("^3")) {
    const std::int64_t side = parse_size(body.substr(0, body.size() - 2));
    return body.back() == '2' ? Shape{side, side} : Shape{side, side, side};
  }

  const auto parts = split(body, contains(body, "x") ? 'x' : ',');
  if (parts.size() > 3) refuse(text, "has more than three sizes", example);
  Shape shape;
  for (const std::string_view part : parts) {
    if (part.empty() || !number_in(split_quantity(part).number)) {
      refuse(text, "is not a shape", example);
    }
    shape.push_back(parse_size(part));
  }
  return shape;
}

std::vector<std::int64_t> parse_sizes(std::string_view text) {
  std::vector<std::int64_t> sizes;
  for (const std::string_view range : split(text, ',')) append_range(range, sizes);
  return sizes;
}

}  // namespace headroom
