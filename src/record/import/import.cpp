#include "record/import/import.hpp"

#include <algorithm>
#include <cstring>
#include <utility>
#include <variant>

#include "model/parse.hpp"
#include "model/text.hpp"
#include "record/import/device_text.hpp"
#include "record/import/json_values.hpp"
#include "record/import/readers.hpp"
#include "record/run_json.hpp"

namespace headroom {
namespace {

using namespace importing;

constexpr std::size_t npos = std::string_view::npos;

/// A character that stands for a plainer one, or for none.
struct Ornament {
  std::size_t length = 0;
  char plain = '\0';
};

std::optional<Ornament> ornament_at(std::string_view text) {
  if (text.starts_with("\u00A0")) return Ornament{2, ' '};
  if (text.starts_with("\uFEFF")) return Ornament{3};
  for (const std::string_view bar : {"\u2502", "\u2503", "\u2551"}) {
    if (text.starts_with(bar)) return Ornament{3, '|'};
  }
  const bool draws_box = text.starts_with("\xE2\x94") || text.starts_with("\xE2\x95");
  if (draws_box) return Ornament{3, '-'};
  const std::size_t colour_end =
      text.starts_with("\x1B[") ? text.find_first_not_of("0123456789;", 2) : npos;
  return colour_end == npos ? std::nullopt : std::optional(Ornament{colour_end + 1});
}

void end_lines_with_line_feeds(std::string& text) {
  auto kept = text.begin();
  char before = '\0';
  for (const char c : text) {
    if (c != '\n' || before != '\r') *kept++ = c == '\r' ? '\n' : c;
    before = c;
  }
  text.erase(kept, text.end());
}

/// Removes what an editor, a forum or a terminal adds: a byte-order mark, carriage returns,
/// no-break spaces, colours and the lines of a boxed table.
void tidy(std::string& text) {
  if (text.find('\0') != npos) throw InputError("it is binary or UTF-16; save it as UTF-8 text");

  const auto is_unusual = [](char c) { return c < ' ' || c > '~'; };
  char* kept = text.data();
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view usual(rest.begin(), std::find_if(rest.begin(), rest.end(), is_unusual));
    std::memmove(kept, usual.data(), usual.size());
    kept += usual.size();
    rest.remove_prefix(usual.size());
    if (rest.empty()) break;
    const auto [length, plain] = ornament_at(rest).value_or(Ornament{1, rest.front()});
    if (plain != '\0') *kept++ = plain;
    rest.remove_prefix(std::min(length, rest.size()));
  }
  text.resize(static_cast<std::size_t>(kept - text.data()));
  if (contains(text, "\r")) end_lines_with_line_feeds(text);
  if (trimmed(text).empty()) throw InputError("it is empty");
}

/// From the first line that opens an object to the last brace, without a log or prose around it.
std::string_view json_within(std::string_view text) {
  text = trimmed(text);
  if (!text.starts_with('{')) {
    const std::size_t start = text.find("\n{");
    if (start == npos) return {};
    text.remove_prefix(start + 1);
    if (!has_quoted(text, "benchmarks") && !has_quoted(text, "schema")) return {};
  }
  return text.substr(0, text.rfind('}') == npos ? npos : text.rfind('}') + 1);
}

/// "182.4 ± 1.2 us" and "182.4 us +/- 1%" become "182.4 us".
void drop_deviations(std::string& text) {
  for (const std::string_view sign : {"\u00B1", "+/-", " +- "}) {
    std::string kept;
    std::string_view rest = text;
    for (std::size_t at = 0; (at = find_in_long(rest, sign)) != npos;) {
      const std::string_view before = rest.substr(0, rest.substr(0, at).find_last_not_of(' ') + 1);
      rest.remove_prefix(at + sign.size());
      const auto pass = [&](std::string_view characters) {
        rest.remove_prefix(std::min(rest.find_first_not_of(characters), rest.size()));
      };
      pass(" ");
      pass("0123456789.%");
      if (!before.empty() && is_letter(before.back())) {
        const std::size_t unit = before.find_last_of(" 0123456789");
        const std::string_view own = before.substr(unit + 1);
        if (rest.substr(rest.starts_with(' ') ? 1 : 0).starts_with(own))
          rest.remove_prefix(rest.find(own) + own.size());
      }
      kept += before;
    }
    if (!kept.empty()) text = kept.append(rest);
  }
}

Printed as_typed(double value, std::string_view text) {
  const auto printed = printed_in(split_quantity(text).number);
  return {value, printed ? printed->error : 0};
}

}  // namespace

ImportedRun import_file(std::string text, const ImportHints& hints) {
  tidy(text);
  Importer importer(hints);
  if (const std::string_view json = json_within(text); !json.empty()) {
    if (!read_nvbench_json(json, importer) && !read_google_benchmark_json(json, importer)) {
      return {run_from_json(json), true};
    }
    return {std::move(importer).finish()};
  }
  if (hints.columns.empty()) {
    for (const auto read : {read_run_csv, read_ncu_csv, read_ncu_text, read_magma_table}) {
      if (read(text, importer)) return {std::move(importer).finish()};
    }
    if (const auto complaint = Lines(text_after(text, "==ERROR==")).next()) {
      throw InputError("ncu profiled nothing; it says " + in_quotes(complaint->text));
    }
  }
  drop_deviations(text);
  if (read_text(std::move(text), importer)) return {std::move(importer).finish()};
  if (!hints.columns.empty()) {
    throw InputError("no line has a number for each name of --columns " +
                     in_quotes(joined(hints.columns, ",")));
  }
  throw InputError(
      "no results were recognised in it. A table needs a header over a time or a rate, such as "
      "'m,n,k,time (ms)', or --columns to name its columns, and a log needs units; 'headroom peak "
      "--from' reads "
      "deviceQuery's output");
}

std::vector<DeviceRecord> import_device_query(std::string text) {
  tidy(text);
  std::vector<DeviceRecord> devices = devices_described(text);
  if (!devices.empty()) return devices;
  throw InputError(
      "it describes no GPU; deviceQuery's output has a line like 'Device 0: \"NAME\"'");
}

std::string input_name(const std::string& path) {
  return path == "-" ? "standard input" : "'" + path + "'";
}

Run import_figure(const std::optional<std::string>& time, const std::optional<std::string>& rate,
                  const ImportHints& hints) {
  Reading reading;
  if (time) reading.time = as_typed(parse_seconds(*time).value, *time);
  if (const auto tokens = rate ? token_rate_in(*rate) : std::nullopt) {
    reading.token_rate = Printed{*tokens};
  } else if (rate) {
    const AnyRate parsed = parse_rate(*rate);
    if (const auto* flop_rate = std::get_if<FlopRate>(&parsed)) {
      reading.flop_rate = as_typed(flop_rate->value, *rate);
    } else {
      reading.bandwidth = as_typed(std::get<Bandwidth>(parsed).value, *rate);
    }
  }
  Importer importer(hints);
  reading.row.device = importer.device_index({});
  if (!hints.dtype && hints.shape.empty() && (hints.flops || reading.flop_rate)) {
    reading.row.problem.dtype = DType::f32;
    importer.note("The operations are taken as f32; use --dtype to change that.");
  }
  importer.add(std::move(reading));
  return std::move(importer).finish();
}

}  // namespace headroom
