#include "model/format.hpp"

#include <fmt/core.h>

#include <cmath>
#include <initializer_list>

namespace headroom {
namespace {

struct Scale {
  double size;
  const char* unit;
};

/// In the first of `scales` that keeps the number under `limit`.
std::string scaled(double value, double limit, std::initializer_list<Scale> scales) {
  const Scale* scale = scales.begin();
  while (scale + 1 != scales.end() && std::abs(value) / scale->size >= limit - 0.05) ++scale;
  return fmt::format("{} {}", rounded(value / scale->size), scale->unit);
}

}  // namespace

std::string rounded(double number) {
  const double size = std::abs(number);
  if (size >= 999.95 && size < 1e9) return fmt::format("{:.0f}", number);
  if (size >= 99.95 && size < 1e9) return fmt::format("{:.1f}", number);
  return size == 0 ? "0" : fmt::format("{:#.3g}", number);
}

std::string with_commas(double count) {
  std::string digits = fmt::format("{:.0f}", std::abs(count));
  if (!std::isfinite(count)) return digits;
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return count < 0 ? "-" + digits : digits;
}

std::string order_text(const std::vector<int>& order) {
  std::string text;
  for (const int axis : order) text += fmt::format("{}{}", text.empty() ? "" : ",", axis);
  return text;
}

std::string types_text(const Problem& problem) {
  if (!problem.dtype) return "";
  std::string text(name_of(*problem.dtype));
  if (problem.weight_dtype) text += fmt::format(" x {}", name_of(*problem.weight_dtype));
  if (problem.output_dtype) text += fmt::format(" to {}", name_of(*problem.output_dtype));
  return text;
}

std::string batch_and_order_text(const Problem& problem) {
  return (problem.order.empty() ? "" : ", order " + order_text(problem.order)) +
         (problem.batch > 1 ? fmt::format(", batch {}", problem.batch) : "") +
         (problem.fill == Fill::wide ? ", wide data" : "");
}

std::string percent(double fraction) {
  const double hundredths = 100 * fraction;
  return fmt::format("{:.{}f}%", hundredths, std::abs(hundredths) < 999.95 ? 1 : 0);
}

std::string to_text(Seconds time) {
  return scaled(time.value, 1e3, {{1e-9, "ns"}, {1e-6, "us"}, {1e-3, "ms"}, {1, "s"}});
}

std::string to_text(Bytes size) {
  // Caches and memories are whole numbers of binary units, and people know them by those.
  for (const Scale scale :
       {Scale{gibibyte.value, "GiB"}, {mebibyte.value, "MiB"}, {kibibyte.value, "KiB"}, {1, "B"}}) {
    const double count = size.value / scale.size;
    const double step = scale.size == mebibyte.value ? 0.25 : 1;
    if (count >= 1 && count < 1024 && std::fmod(count, step) == 0) {
      return fmt::format("{:g} {}", count, scale.unit);
    }
  }
  return scaled(size.value, 1e3, {{1, "B"}, {1e3, "kB"}, {1e6, "MB"}, {1e9, "GB"}, {1e12, "TB"}});
}

std::string to_text(Flops count) {
  return scaled(count.value, 1e3,
                {{1, "FLOP"}, {1e3, "kFLOP"}, {1e6, "MFLOP"}, {1e9, "GFLOP"}, {1e12, "TFLOP"}});
}

std::string to_text(Bandwidth rate) {
  if (rate.value > 0 && rate.value < 1e8) return rounded(rate.value / 1e6) + " MB/s";
  return scaled(rate.value, 1e4, {{1e9, "GB/s"}, {1e12, "TB/s"}});
}

std::string to_text(FlopRate rate) {
  if (rate.value > 0 && rate.value < 1e8) return rounded(rate.value / 1e6) + " MFLOP/s";
  return scaled(rate.value, 1e4, {{1e9, "GFLOP/s"}, {1e12, "TFLOP/s"}, {1e15, "PFLOP/s"}});
}

std::string to_text(Hertz clock) { return fmt::format("{:.0f} MHz", clock.value / 1e6); }

std::string to_text(Watts power) { return fmt::format("{:.0f} W", power.value); }

std::string to_text(const Shape& shape) {
  std::string text;
  for (const std::int64_t size : shape) text += (text.empty() ? "" : "x") + std::to_string(size);
  return text;
}

std::string to_text(Capability capability) {
  return fmt::format("{}.{}", capability.major, capability.minor);
}

}  // namespace headroom
