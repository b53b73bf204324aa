#include <fmt/core.h>

#include <cmath>
#include <map>

#include "model/text.hpp"
#include "record/import/device_text.hpp"
#include "record/import/json_values.hpp"
#include "record/import/naming.hpp"
#include "record/import/outcomes.hpp"
#include "record/import/readers.hpp"

// nvbench --json. A benchmark has a state for each device and each value of its axes; a state's
// figures are its summaries, whose numbers are strings.
namespace headroom::importing {
namespace {

template <class Value>
std::optional<Value> quantity_at(const Json& object, std::string_view key) {
  const auto figure = figure_at(object, key);
  return figure ? std::optional(Value{*figure}) : std::nullopt;
}

void describe(const Json& json, DeviceRecord& device) {
  device.name = text_at(json, "name");
  Spec& spec = device.spec;
  if (const auto version = small_count(number_at(json, "sm_version"))) {
    spec.capability = {*version / 100, *version % 100 / 10};
  }
  spec.processors = small_count(number_at(json, "number_of_sms"));
  spec.clock = quantity_at<Hertz>(json, "sm_default_clock_rate");
  spec.bus_bits = small_count(number_at(json, "global_memory_bus_width"));
  if (const auto clock = quantity_at<Hertz>(json, "global_memory_bus_peak_clock_rate")) {
    spec.pin_bits_per_second = pin_rate_at(*clock);
  }
  spec.memory = quantity_at<Bytes>(json, "global_memory_size");
  spec.l2 = quantity_at<Bytes>(json, "l2_cache_size");
}

std::optional<int> ordinal_at(const Json& object, std::string_view key) {
  const auto id = number_at(object, key);
  return id == 0 ? 0 : small_count(id);
}

std::optional<double> summary(const Json& state, std::string_view tag) {
  for (const Json& entry : items_at(state, "summaries")) {
    if (text_at(entry, "tag") != tag) continue;
    for (const Json& datum : items_at(entry, "data")) {
      if (text_at(datum, "name") == "value") return figure_at(datum, "value");
    }
  }
  return std::nullopt;
}

/// Axes that are sizes go into the problem, and the others into the name.
void read_axes(const Json& state, std::string_view benchmark, Result& row) {
  row.impl = benchmark;
  NamedSizes sizes;
  for (const Json& axis : items_at(state, "axis_values")) {
    const std::string_view name = text_at(axis, "name");
    const auto number = figure_at(axis, "value");
    if (const auto slot = size_slot(name); slot && number) {
      sizes.set(*slot, fmt::format("{}", *number));
    } else {
      row.impl += fmt::format(" {}={}", name, text_at(axis, "value"));
    }
  }
  row.problem = problem_named(row.impl);
  sizes.apply_to(row.problem);
  if (row.problem.shape.empty()) row.problem.op = Op::custom;
}

void read_state(const Json& state, std::string_view benchmark, Importer& importer) {
  Reading reading;
  Result& row = reading.row;
  if (is_true_at(state, "is_skipped")) {
    // It skips a state that throws, too.
    const std::string_view reason = text_at(state, "skip_reason");
    if (!tells_of_failure(reason)) throw InputError("nvbench skipped it: " + in_quotes(reason));
    importer.note(fmt::format("{} failed: {}.", in_quotes(benchmark), in_quotes(reason)));
    row.verified = false;
  }
  read_axes(state, benchmark, row);
  const auto cold = summary(state, "nv/cold/time/gpu/mean");
  const auto batch = summary(state, "nv/batch/time/gpu/mean");
  const auto on_cpu = summary(state, "nv/cpu_only/time/cpu/mean");
  if (cold) {
    row.timing = Timing::cold;
    reading.time = {summary(state, "nv/cold/time/gpu/median").value_or(*cold)};
    if (const auto rate = summary(state, "nv/cold/bw/global/bytes_per_second")) {
      row.bytes = Bytes{std::round(*rate * *cold)};
    }
    if (const auto clock = summary(state, "nv/cold/sm_clock_rate/mean")) row.clock = Hertz{*clock};
    if (batch) importer.note("These are nvbench's cold times; its batch times are left out.");
  } else if (batch) {
    row.timing = Timing::hot;
    reading.time = {*batch};
  } else if (on_cpu) {
    reading.time = {*on_cpu};
  }
  row.device = on_cpu && !cold && !batch
                   ? importer.cpu_index()
                   : importer.device_index({.ordinal = ordinal_at(state, "device")});
  importer.add(std::move(reading));
}

}  // namespace

bool read_nvbench_json(std::string_view json, Importer& importer) {
  if (!has_quoted(json, "benchmarks") || !has_quoted(json, "states")) return false;
  const auto read = [&](const Json& benchmark, const Json& state) {
    const std::string_view name = text_at(benchmark, "name");
    importer.attempt(std::string(name).append(" ").append(text_at(state, "name")),
                     [&] { read_state(state, name, importer); });
  };
  // States are nearly all of a file, so each is read and dropped, unless its benchmark's name is
  // still to come.
  const Json document =
      parse_json(json, [&](std::span<const OpenJson> enclosing, const Json& item) {
        const bool is_state = enclosing.size() == 4 && enclosing[1].key == "benchmarks" &&
                              enclosing[3].key == "states";
        if (!is_state || member_of(*enclosing[2].value, "name") == nullptr) return false;
        read(*enclosing[2].value, item);
        return true;
      });
  for (const Json& benchmark : items_at(document, "benchmarks")) {
    for (const Json& state : items_at(benchmark, "states")) read(benchmark, state);
  }
  std::map<std::optional<int>, const Json*> described;
  for (const Json& device : items_at(document, "devices")) {
    described.emplace(ordinal_at(device, "id"), &device);
  }
  for (DeviceRecord& device : importer.run().devices) {
    const auto found = described.find(device.ordinal);
    if (device.ordinal && found != described.end()) describe(*found->second, device);
  }
  return true;
}

}  // namespace headroom::importing
