#include "model/named.hpp"
#include "model/parse.hpp"
#include "model/text.hpp"
#include "record/import/device_text.hpp"
#include "record/import/named_table.hpp"
#include "record/import/readers.hpp"
#include "record/migrations.hpp"

// What `write_csv` gives to results. Its conclusions are not read: they are drawn again.
namespace headroom::importing {
namespace {

/// Without the apostrophe that keeps a spreadsheet from running it.
std::string text_in(const NamedTable& table, std::string_view column) {
  const std::string_view cell = table.cell(column);
  return std::string(cell.substr(cell.starts_with('\'') ? 1 : 0));
}

template <class Enum>
std::optional<Enum> name_in(const NamedTable& table, std::string_view column) {
  if (table.cell(column).empty()) return std::nullopt;
  return parse_name<Enum>(table.cell(column));
}

template <class Value>
std::optional<Value> quantity_in(const NamedTable& table, std::string_view column) {
  if (table.cell(column).empty()) return std::nullopt;
  return Value{table.figure(column).value_or(Printed{}).value};
}

std::optional<LaunchShape> launch_in(const NamedTable& table) {
  if (table.cell("grid").empty() || table.cell("block").empty()) return std::nullopt;
  return launch_shape(parse_shape(table.cell("grid")), parse_shape(table.cell("block")));
}

void read_row(const NamedTable& table, Importer& importer) {
  table.require_whole_row();
  Reading reading{.time = table.figure("seconds")};
  if (!reading.time) {
    reading.flop_rate = table.figure("flop_rate");
    reading.bandwidth = table.figure("bandwidth");
  }
  Result& row = reading.row;
  row.problem = {.op = name_in<Op>(table, "op").value_or(Op::custom),
                 .dtype = name_in<DType>(table, "dtype"),
                 .accumulate = name_in<DType>(table, "accumulate"),
                 .layout = name_in<Layout>(table, "layout"),
                 .weight_dtype = name_in<DType>(table, "weight_dtype"),
                 .output_dtype = name_in<DType>(table, "output_dtype")};
  if (!table.cell("shape").empty()) row.problem.shape = parse_tensor_shape(table.cell("shape"));
  if (!table.cell("order").empty()) row.problem.order = parse_order(table.cell("order"));
  if (!table.cell("batch").empty()) row.problem.batch = table.size("batch");
  row.impl = text_in(table, "impl");
  row.set = text_in(table, "set");
  row.kernel = text_in(table, "kernel");
  row.timing = name_in<Timing>(table, "timing");
  row.flops = quantity_in<Flops>(table, "flops");
  row.bytes = quantity_in<Bytes>(table, "bytes");
  if (const auto clock = table.figure("clock")) row.clock = Hertz{clock->value};
  row.power.power = quantity_in<Watts>(table, "power");
  for (const std::string_view reason : split(table.cell("throttle_reasons"), '|')) {
    if (!reason.empty()) row.power.throttle_reasons.emplace_back(reason);
  }
  row.launch = launch_in(table);
  if (const std::string verified = lowercase(table.cell("verified")); !verified.empty()) {
    row.verified = verified == "true";
  }
  row.device = importer.device_index(
      {.name = text_in(table, "device_name"),
       .kind = name_in<DeviceKind>(table, "device_kind").value_or(DeviceKind::cuda),
       .host = text_in(table, "host"),
       .ordinal = small_count(table.number("device"))});
  importer.add(std::move(reading));
  if (!table.has("origin")) migrate_row(importer.run().results.back());
}

}  // namespace

bool read_run_csv(std::string_view text, Importer& importer) {
  auto table = NamedTable::find(text, {"device_name", "op", "impl", "seconds"}, importer.hints());
  if (!table) return false;
  importer.expect_results(table->lines_left());
  while (table->next()) importer.attempt(table->line(), [&] { read_row(*table, importer); });
  // The column told the devices apart, but it holds their places in the run, not their ordinals.
  for (DeviceRecord& device : importer.run().devices) device.ordinal.reset();
  importer.note("A CSV has no ceilings and no samples; the run's JSON would give a closer answer.");
  return true;
}

}  // namespace headroom::importing
