#include <fmt/core.h>

#include "model/parse.hpp"
#include "model/text.hpp"
#include "record/import/device_text.hpp"
#include "record/import/named_table.hpp"
#include "record/import/readers.hpp"

// cutlass_profiler --output. Runtime is in ms; its "GB/s" is GiB/s, which the cross-check shows.
namespace headroom::importing {
namespace {

/// An operand is written "f16:column".
std::optional<DType> type_of(const NamedTable& table, const Importer& importer) {
  const std::string_view name = split(table.cell(table.has("a") ? "a" : "activation"), ':').front();
  const auto type = dtype_named(name);
  // It may make a complex product from three real ones, and on the tensor cores.
  if ((!type || is_complex(*type)) && !name.empty() && !importer.hints().dtype) {
    throw InputError(fmt::format("its type, {}, is not supported", in_quotes(name)));
  }
  const bool uses_tensor_cores = contains(lowercase(table.cell("op_class")), "tensorop");
  return type == DType::f32 && uses_tensor_cores ? DType::tf32 : type;
}

void read_gemm(const NamedTable& table, Result& row) {
  const auto count = [&](const char* column) { return small_count(table.number(column)); };
  const auto letter = [&](const char* operand) {
    return lowercase(table.cell(operand)).ends_with("row") ? "t" : "n";
  };
  row.problem.op = Op::gemm;
  row.problem.shape = {table.size("m"), table.size("n"), table.size("k")};
  row.problem.layout = from_name<Layout>(std::string(letter("a")) + letter("b"));
  const auto type = [&](const char* operand) {
    return dtype_named(split(table.cell(operand), ':').front());
  };
  if (type("b") != type("a")) row.problem.weight_dtype = type("b");
  if (const auto output = type(table.has("d") ? "d" : "c"); output != type("a"))
    row.problem.output_dtype = output;
  row.problem.batch = count("batch_count").value_or(1);
  if (row.problem.batch == 1 && count("cta_m") && count("cta_n")) {
    row.tiling = {.rows = *count("cta_m"),
                  .cols = *count("cta_n"),
                  .k_splits = count("split_k_slices").value_or(1)};
  }
}

void read_row(const NamedTable& table, std::size_t device, Importer& importer) {
  table.require_whole_row();
  const auto scaled = [&](const char* column, double scale) {
    const auto figure = table.figure(column);
    return figure ? std::optional(figure->scaled(scale)) : std::nullopt;
  };
  Reading reading{.row = {.device = device, .timing = Timing::hot},
                  .time = scaled("runtime", 1e-3),
                  .flop_rate = scaled("gflops", 1e9),
                  .bandwidth = scaled("gb/s", 1e9)};
  const std::string disposition = lowercase(table.cell("disposition"));
  const bool has_failed = disposition == "incorrect" || disposition == "failed";
  if (!reading.time && !has_failed) {
    throw InputError("it was not timed; it says " + in_quotes(disposition));
  }

  if (lowercase(table.cell("operationkind")) == "spgemm") {
    throw InputError("it is a sparse GEMM, and the peaks are dense");
  }
  Result& row = reading.row;
  const std::string provider = lowercase(table.cell("provider"));
  if (provider == "cutlass") row.kernel = table.cell("operation");
  row.impl = row.kernel.empty() ? provider : row.kernel;
  row.problem.dtype = type_of(table, importer);
  row.problem.accumulate = dtype_named(table.cell("accum"));
  if (lowercase(table.cell("operationkind")) == "gemm") read_gemm(table, row);
  if (const auto flops = table.figure("flops")) row.flops = Flops{flops->value};
  if (const auto bytes = table.figure("bytes")) row.bytes = Bytes{bytes->value};
  if (disposition == "passed") row.verified = true;
  if (has_failed) row.verified = false;
  if (disposition == "incorrect") {
    importer.note("The profiler marked rows 'incorrect': their output failed its check.");
  }
  importer.add(std::move(reading));
}

}  // namespace

bool read_cutlass_csv(std::string_view text, Importer& importer) {
  auto table = NamedTable::find(text, {"operationkind", "provider", "runtime"}, importer.hints());
  if (!table) return false;
  importer.expect_results(table->lines_left());
  const std::size_t device = importer.read_surroundings(text);
  while (table->next()) {
    if (!has_digit(table->line().text)) continue;
    importer.attempt(table->line(), [&] { read_row(*table, device, importer); });
  }
  return true;
}

}  // namespace headroom::importing
