#include <map>
#include <utility>

#include "model/kernel_names.hpp"
#include "model/parse.hpp"
#include "model/text.hpp"
#include "record/import/device_text.hpp"
#include "record/import/named_table.hpp"
#include "record/import/naming.hpp"
#include "record/import/ncu_metrics.hpp"
#include "record/import/readers.hpp"

// ncu --csv. The details page has a line for each metric and each rule of a launch. The raw page
// has a line for each launch, under a line of units. The program's own output may be among them.
namespace headroom::importing {
namespace {

struct ProfiledLaunch {
  Line line{};
  std::string id{};
  std::string kernel{};
  std::string grid{};
  std::string block{};
  DeviceRecord device{};
  NcuMetrics metrics{};
};

bool is_launch(const NamedTable& table) {
  return !table.cell("id").empty() && !table.cell("kernel name").empty();
}

ProfiledLaunch launch_at(const NamedTable& table) {
  return {.line = table.line(),
          .id = std::string(table.cell("id")),
          .kernel = std::string(table.cell("kernel name")),
          .grid = std::string(table.cell("grid size")),
          .block = std::string(table.cell("block size")),
          .device = {.name = std::string(table.cell("device__attribute_display_name")),
                     .ordinal = small_count(number_in(table.cell("device"))).value_or(0),
                     .spec = {.capability = capability_in(table.cell("cc"))}}};
}

/// "void ns::scale<4>(float *, int)" is "ns::scale<4>".
std::string short_name(std::string_view kernel) {
  if (kernel.starts_with("void ")) kernel.remove_prefix(5);
  int depth = 0;
  for (std::size_t i = kernel.size(); i > 1 && kernel.ends_with(')'); --i) {
    depth += kernel[i - 1] == ')' ? 1 : kernel[i - 1] == '(' ? -1 : 0;
    if (depth == 0) return std::string(kernel.substr(0, i - 1));
  }
  return std::string(kernel);
}

void add_launch(ProfiledLaunch launch, Importer& importer) {
  importer.attempt(launch.line, [&] {
    const auto seconds = launch.metrics.seconds();
    if (!(seconds > 0)) {
      throw InputError("its launch has no duration; profile with the SpeedOfLight section");
    }
    // By default ncu flushes the caches before each pass.
    Reading reading{
        .row = {.impl = short_name(launch.kernel), .timing = Timing::cold, .kernel = launch.kernel},
        .time = Printed{*seconds}};
    Result& row = reading.row;
    if (!launch.grid.empty() && !launch.block.empty()) {
      row.launch = launch_shape(parse_shape(launch.grid), parse_shape(launch.block));
    }
    launch.metrics.fill(row);
    launch.metrics.fill(launch.device);
    // Scalar counts miss the work of the tensor cores, and DRAM's share says nothing of it.
    if (may_use_tensor_cores(row.kernel) && !row.counters.contains("compute_share")) {
      row.flops.reset();
      row.counters.erase("dram_share");
      row.counters.erase("memory_share");
    }
    // Counts are of what the kernel did, and a problem's are of the least that it had to.
    if (!importer.hints().shape.empty()) {
      row.flops.reset();
      row.bytes.reset();
      row.problem.dtype.reset();
    }
    row.device = importer.device_index(launch.device);
    importer.add(std::move(reading));
  });
}

void read_details(NamedTable& table, Importer& importer) {
  std::optional<ProfiledLaunch> launch;
  while (table.next()) {
    if (!is_launch(table)) continue;
    if (!launch || launch->id != table.cell("id") || launch->kernel != table.cell("kernel name")) {
      if (launch) add_launch(std::move(*launch), importer);
      launch = launch_at(table);
    }
    const std::string name = lowercase(table.cell("metric name"));
    if (const auto value = table.number("metric value")) {
      launch->metrics.add(name, table.cell("metric unit"), *value);
    } else if (name == "device__attribute_display_name") {
      launch->device.name = table.cell("metric value");
    }
    launch->metrics.add_advice(table.cell("rule description"));
  }
  if (launch) add_launch(std::move(*launch), importer);
}

void read_raw(NamedTable& table, Importer& importer) {
  std::map<std::string_view, std::string> units;
  while (table.next()) {
    const bool holds_units = table.cell("id").empty();
    if (!holds_units && !is_launch(table)) continue;
    ProfiledLaunch launch = launch_at(table);
    for (const std::string_view name : NcuMetrics::raw_names()) {
      if (holds_units) {
        units[name] = table.cell(name);
      } else if (const auto value = table.number(name)) {
        launch.metrics.add(name, units[name], *value);
      }
    }
    if (holds_units) continue;
    if (units["gpu__time_duration.sum"].empty()) {
      throw ImportStopped("ncu's line of units, under the header, is missing; export it again");
    }
    add_launch(std::move(launch), importer);
  }
}

}  // namespace

bool read_ncu_text(std::string_view text, Importer& importer) {
  const auto has = [&](std::string_view sign) {
    return find_in_long(text, sign) != std::string_view::npos;
  };
  if (!has("Section: ") && !has(", Context ")) return false;
  std::optional<ProfiledLaunch> launch;
  std::string advice;
  bool has_launch = false;
  const auto close = [&] {
    if (launch) launch->metrics.add_advice(std::exchange(advice, {}));
    if (launch && launch->metrics.seconds()) {
      launch->device = importer.run().devices.at(importer.read_surroundings(text));
      has_launch = true;
      add_launch(std::move(*launch), importer);
    }
  };
  for (Lines lines(text); const auto line = lines.next();) {
    const std::string_view bare = trimmed(line->text);
    const Cells cells = spaced_cells(bare, Spacing::wide_gaps);
    if (const bool is_title = contains(bare, ", Context "); is_title || !launch) {
      close();
      launch = ProfiledLaunch{.line = *line};
      const std::string_view title = is_title ? bare.substr(0, bare.find(", Context ")) : "kernel";
      const std::size_t times = title.rfind(")x(");
      const std::size_t grid = title.rfind(" (", times);
      launch->kernel =
          title.substr(0, times == std::string_view::npos ? title.rfind(", 20") : grid);
      if (times != std::string_view::npos && grid != std::string_view::npos) {
        launch->grid = title.substr(grid + 1, times - grid);
        launch->block = title.substr(times + 2);
      }
    } else if (const auto value = number_in(cells.back()); value && cells.size() > 1) {
      launch->metrics.add(lowercase(cells[0]), cells.size() > 2 ? cells[1] : "", *value);
    } else {
      if (is_among(" OPT WRN INF Section: ", std::string(words_of(bare).at(0))))
        launch->metrics.add_advice(std::exchange(advice, {}));
      advice.append(bare) += ' ';
    }
  }
  close();
  return has_launch;
}

bool read_ncu_csv(std::string_view text, Importer& importer) {
  const ImportHints& hints = importer.hints();
  // ncu prints two decimals at most, so "240,128" is whole.
  if (auto details = NamedTable::find(text, {"kernel name", "id", "metric value"}, hints)) {
    details->assume(DecimalMark::point);
    read_details(*details, importer);
  } else if (auto raw =
                 NamedTable::find(text, {"kernel name", "id", "gpu__time_duration.sum"}, hints)) {
    importer.expect_results(raw->lines_left());
    raw->assume(DecimalMark::point);
    read_raw(*raw, importer);
  } else {
    return false;
  }
  return true;
}

}  // namespace headroom::importing
