#include "model/catalogue.hpp"

#include "model/parse.hpp"
#include "model/quantity_text.hpp"
#include "model/text.hpp"

namespace headroom {
namespace embedded {
extern const std::string_view architectures_csv;
extern const std::string_view gpus_csv;
}  // namespace embedded

namespace {

/// Cells by the name of their column. No cell of these tables holds a comma or a quote.
using Row = std::map<std::string_view, std::string_view>;

std::vector<Row> rows_of(std::string_view table) {
  const auto lines = split(trimmed(table), '\n');
  const auto header = split(lines.front(), ',');
  std::vector<Row> rows(lines.size() - 1);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto cells = split(lines[i + 1], ',');
    for (std::size_t column = 0; column < cells.size(); ++column) {
      rows[i][header.at(column)] = cells[column];
    }
  }
  return rows;
}

template <class Value>
std::optional<Value> cell(const Row& row, std::string_view column, double scale = 1) {
  if (row.at(column).empty()) return std::nullopt;
  return static_cast<Value>(number_in(row.at(column)).value() * scale);
}

Architecture to_architecture(const Row& row) {
  Architecture architecture{.capability = parse_capability(row.at("cc")),
                            .segment = std::string(row.at("segment")),
                            .name = std::string(row.at("name"))};
  for (const char* unit : spellings(MathUnit{})) {
    if (!row.contains(unit)) continue;  // Its rate follows from another unit's.
    if (const auto rate = cell<double>(row, unit)) {
      architecture.operations_per_clock[*from_name<MathUnit>(unit)] = *rate;
    }
  }
  if (const auto threads = cell<int>(row, "threads")) {
    architecture.limits = {*threads, cell<int>(row, "blocks").value(),
                           cell<int>(row, "registers").value(),
                           cell<Bytes>(row, "shared_kib", kibibyte.value).value()};
  }
  return architecture;
}

Card to_card(const Row& row) {
  Card card{
      .name = std::string(row.at("name")),
      .spec = {.capability = row.at("cc").empty() ? std::nullopt
                                                  : std::optional(parse_capability(row.at("cc"))),
               .processors = cell<int>(row, "sms"),
               .clock = cell<Hertz>(row, "clock_mhz", 1e6),
               .base_clock = cell<Hertz>(row, "base_clock_mhz", 1e6),
               .tensor_clock = cell<Hertz>(row, "tensor_clock_mhz", 1e6),
               .bus_bits = cell<int>(row, "bus_bits"),
               .pin_bits_per_second = cell<double>(row, "pin_gbps", 1e9),
               .memory = cell<Bytes>(row, "memory_gib", gibibyte.value),
               .l2 = cell<Bytes>(row, "l2_kib", kibibyte.value),
               .power_limit = cell<Watts>(row, "watts"),
               .segment = std::string(row.at("segment"))},
      .published_dram = cell<Bandwidth>(row, "dram_gbs", 1e9),
      .note = std::string(row.at("note"))};
  for (const std::string_view alias : split(row.at("aliases"), '|')) {
    if (!alias.empty()) card.aliases.emplace_back(alias);
  }
  for (const std::string_view peak : split(row.at("tflops"), '|')) {
    if (const auto halves = split(peak, '='); halves.size() == 2) {
      card.published_math[from_name<MathUnit>(halves[0]).value()] = {
          FlopRate{number_in(halves[1]).value() * 1e12}, card.spec.clock};
    }
  }
  return card;
}

template <class Entry>
std::vector<Entry> load(std::string_view table, Entry (*convert)(const Row&)) {
  std::vector<Entry> entries;
  for (const Row& row : rows_of(table)) entries.push_back(convert(row));
  return entries;
}

}  // namespace

const std::vector<Architecture>& architectures() {
  static const auto table = load(embedded::architectures_csv, to_architecture);
  return table;
}

const std::vector<Card>& catalogue() {
  static const auto table = load(embedded::gpus_csv, to_card);
  return table;
}

const Architecture* architecture_of(const Spec& spec) {
  const Architecture* fastest = nullptr;
  for (const Architecture& architecture : architectures()) {
    if (architecture.capability != spec.capability) continue;
    if (architecture.segment == spec.segment) return &architecture;
    if (fastest == nullptr || architecture.segment == "pro") fastest = &architecture;
  }
  return fastest;
}

}  // namespace headroom
