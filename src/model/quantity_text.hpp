#pragma once

#include <optional>
#include <string_view>

// The two halves of a written quantity, for the parsers of flags and of tables.
namespace headroom {

/// How to read the one ambiguous form, "1,234". Any other number shows what its commas mean.
enum class Comma { groups_thousands, marks_decimals };

/// Reads all of the text as a finite number: "1.5e3", "16,777,216", "2354,08", "1.234,5".
std::optional<double> number_in(std::string_view text, Comma comma = Comma::groups_thousands);

/// Whether the number reads differently under the two meanings of a comma.
bool has_ambiguous_comma(std::string_view number);

enum class Dimension { time, bytes, flops, bandwidth, flop_rate, frequency, token_rate };

constexpr bool is_rate(Dimension dimension) {
  return dimension == Dimension::bandwidth || dimension == Dimension::flop_rate ||
         dimension == Dimension::token_rate;
}

struct WrittenUnit {
  Dimension dimension = Dimension::time;
  double scale = 1;  ///< In base units.
};

/// "ms", "µs", "MiB", "GB/s", "Gbyte/second", "GFLOP", "TFLOPS", "Gflop/s", "MHz", in any case.
std::optional<WrittenUnit> unit_named(std::string_view text);

struct WrittenQuantity {
  std::string_view number{};
  std::string_view unit{};
};

/// Cuts "5.7 ms" where the number ends. Either half may be empty.
WrittenQuantity split_quantity(std::string_view text);

/// "61 t/s" or "61tokens/s". Absent for any other text.
std::optional<double> token_rate_in(std::string_view text);

}  // namespace headroom
