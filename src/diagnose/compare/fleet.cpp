#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "diagnose/compare/compare.hpp"
#include "diagnose/compare/outlier.hpp"
#include "diagnose/compare/row_keys.hpp"
#include "diagnose/compare/rows.hpp"
#include "headroom/error.hpp"
#include "model/format.hpp"
#include "model/statistics.hpp"
#include "record/fleets.hpp"

namespace headroom {
namespace diagnosis {
namespace {

/// With fewer, nothing says which is the odd one.
constexpr std::size_t fewest_peers = 3;

/// One device's figure for a ceiling or a row.
struct Reading {
  std::size_t device = 0;
  double time = 0;  ///< Of a rate, its inverse.
  std::optional<Hertz> clock{};
  std::optional<std::size_t> row{};
};

struct Measure {
  Resource resource = Resource::arithmetic;
  /// Words for a reading's time.
  std::string (*text_of)(double time) = [](double time) { return to_text(Seconds{time}); };
  std::vector<Reading> readings{};
};

/// Ceilings by their names, and rows by their keys.
using Measures = std::map<std::string, Measure, std::less<>>;

Resource resource_of(DataPath path) {
  if (path <= DataPath::dram_copy) return Resource::dram;
  return path <= DataPath::shared ? Resource::on_chip_memory : Resource::host_link;
}

Resource resource_of(Delay delay) {
  if (delay == Delay::launch) return Resource::launch;
  return delay == Delay::dram_latency ? Resource::dram : Resource::on_chip_memory;
}

Resource resource_of(const Result& row) {
  if (row.bound == Bound::latency) return Resource::launch;
  const bool moves_bytes = row.problem.op == Op::gemv || row.problem.op == Op::transpose;
  return (row.bound ? row.bound == Bound::memory : moves_bytes) ? Resource::dram
                                                                : Resource::arithmetic;
}

void add_ceilings(Measures& measures, const Ceilings& ceilings, std::size_t device) {
  const auto add = [&](auto name, Resource resource, Reading reading) -> Measure& {
    Measure& measure = measures[std::string(name_of(name))];
    measure.resource = resource;
    measure.readings.push_back(reading);
    return measure;
  };
  for (const auto& [unit, roof] : ceilings.math) {
    add(unit, Resource::arithmetic, {device, 1 / roof.rate.value, roof.clock}).text_of =
        [](double time) { return to_text(FlopRate{1 / time}); };
  }
  for (const auto& [path, rate] : ceilings.bandwidth) {
    add(path, resource_of(path), {device, 1 / rate.value}).text_of = [](double time) {
      return to_text(Bandwidth{1 / time});
    };
  }
  for (const auto& [delay, time] : ceilings.delay)
    add(delay, resource_of(delay), {device, time.value});
}

/// How much sound devices of one model differ, at the least.
double least_tolerance(const Measure& measure, std::string_view name, const Result* row,
                       DeviceKind kind) {
  if (kind == DeviceKind::cpu) return 0.25;
  if (measure.resource == Resource::host_link || measure.resource == Resource::launch) return 0.3;
  // Under a power limit, each chip holds a clock of its own.
  const bool draws_power =
      row != nullptr ? row->problem.op == Op::gemm : name.starts_with("tensor");
  return draws_power || name.ends_with("latency") || name == "l2" ? 0.1 : 0.04;
}

struct Norm {
  double time = 0;
  double deviation = 0;
  std::optional<Hertz> clock{};
};

/// Takes the deviation from the faster half alone, which holds even if half the fleet is slow.
Norm norm_of(const std::vector<Reading>& readings) {
  std::vector<double> times;
  std::vector<double> clocks;
  times.reserve(readings.size());
  for (const Reading& reading : readings) times.push_back(reading.time);
  std::ranges::sort(times);
  times.resize((times.size() + 1) / 2);
  Norm norm{.time = times.back()};
  constexpr double deviations_to_quartile = 0.6745;
  norm.deviation = (1 - median(times) / norm.time) / deviations_to_quartile;
  for (const Reading& reading : readings) {
    if (reading.clock && reading.time <= norm.time) clocks.push_back(reading.clock->value);
  }
  if (!clocks.empty()) norm.clock = Hertz{median(clocks)};
  return norm;
}

/// Gives each row its comparison, and each device its shortfalls.
void judge(Run& fleet, const std::string& name, const Measure& measure, double deviations,
           std::map<std::size_t, Suspect>& suspects) {
  const Norm norm = norm_of(measure.readings);
  for (const Reading& reading : measure.readings) {
    Result* row = reading.row ? &fleet.results[*reading.row] : nullptr;
    const DeviceKind kind = fleet.devices[reading.device].kind;
    double tolerance =
        std::max(least_tolerance(measure, name, row, kind), deviations * norm.deviation);
    const double change = reading.time / norm.time - 1;
    if (row != nullptr) {
      const double doubt = row->comparison ? row->comparison->noise.value_or(0) : 0;
      tolerance = std::max(tolerance, drift_of(Seconds{norm.time}, kind) + doubt);
      const ChangeVerdict verdict = change > tolerance ? ChangeVerdict::slower
                                    : norm.time / reading.time > 1 + tolerance
                                        ? ChangeVerdict::faster
                                        : ChangeVerdict::same;
      row->comparison = {.baseline = Seconds{norm.time},
                         .baseline_clock = norm.clock,
                         .change = change,
                         .noise = tolerance,
                         .verdict = verdict};
    }
    if (change <= tolerance) continue;
    suspects[reading.device].shortfalls.push_back(
        {fmt::format("{} {} against {}",
                     row != nullptr ? row_text(*row) + " takes" : "Its " + name + " is",
                     measure.text_of(reading.time), measure.text_of(norm.time)),
         measure.resource, change, reading.clock, norm.clock, reading.row});
  }
}

/// The commonest of each thing that can explain a slow device.
DeviceRecord typical_device(const Run& fleet, const std::vector<std::size_t>& devices) {
  const auto commonest = [&](const auto& value_of) {
    std::map<std::decay_t<decltype(value_of(DeviceRecord{}))>, std::size_t> counts;
    for (const std::size_t device : devices) ++counts[value_of(fleet.devices[device])];
    const auto rarer = [](const auto& a, const auto& b) { return a.second < b.second; };
    return std::max_element(counts.rbegin(), counts.rend(), rarer)->first;
  };
  using Device = const DeviceRecord&;
  return {.driver = commonest([](Device d) { return d.driver; }),
          .spec = {
              .processors = commonest([](Device d) { return d.spec.processors; }),
              .pin_bits_per_second = commonest([](Device d) { return d.spec.pin_bits_per_second; }),
              .power_limit = commonest([](Device d) { return d.spec.power_limit; })}};
}

/// Returns whether any measure had enough readings.
bool compare_model(Run& fleet, const Model& model,
                   const std::vector<std::vector<std::size_t>>& rows_of_device) {
  RowKeys keys;
  for (const std::size_t device : model.devices) {
    for (const std::size_t index : rows_of_device[device]) keys.learn(fleet.results[index], device);
  }
  Measures measures;
  std::map<std::size_t, Suspect> suspects;
  for (const std::size_t device : model.devices) {
    add_ceilings(measures, fleet.devices[device].ceilings, device);
    for (const std::size_t index : rows_of_device[device]) {
      const Result& row = fleet.results[index];
      if (row.verified == false) suspects[device].wrong_rows.push_back(index);
      Measure& measure = measures[keys.key_of(row)];
      measure.resource = resource_of(row);
      measure.readings.push_back({device, row.seconds.value, row.clock, index});
    }
  }

  bool has_judged = false;
  const double deviations = deviations_beyond_chance(model.devices.size() * measures.size());
  for (const auto& [name, measure] : measures) {
    if (model.devices.size() >= fewest_peers && measure.readings.size() >= fewest_peers) {
      judge(fleet, name, measure, deviations, suspects);
      has_judged = true;
      continue;
    }
    for (const Reading& reading : measure.readings) {
      if (reading.row) fleet.results[*reading.row].comparison.reset();
    }
  }

  const DeviceRecord typical = typical_device(fleet, model.devices);
  for (auto& [device, suspect] : suspects) {
    suspect.device = device;
    fleet.findings.push_back(outlier(fleet, std::move(suspect), typical, model.devices.size()));
  }
  return has_judged;
}

Run merged(std::vector<Run> members) {
  Run fleet;
  std::size_t rows = 0;
  for (const Run& member : members) rows += member.results.size();
  fleet.results.reserve(rows);
  for (Run& member : members) {
    for (Result& row : std::exchange(member.results, {})) {
      row.device += fleet.devices.size();
      fleet.results.push_back(std::move(row));
    }
    std::ranges::move(member.devices, std::back_inserter(fleet.devices));
  }
  if (const auto stopped = std::ranges::count(members, true, &Run::interrupted); stopped > 0) {
    fleet.notes.push_back(fmt::format("Interrupted runs: {}.", stopped));
  }
  return fleet;
}

}  // namespace
}  // namespace diagnosis

Run fleet_member(Run run) {
  for (Result& row : run.results) {
    // The noise waits here, in place of the samples, for the rest of the comparison.
    const auto doubt = diagnosis::doubt_of(row, run.devices[row.device].kind, run.results.size());
    row.comparison = Comparison{.noise = doubt};
    row.samples = std::vector<Seconds>();
    row.clocks = std::vector<Hertz>();
    row.findings = std::vector<Finding>();
    row.gap = std::vector<GapFactor>();
    row.experiments = std::vector<Experiment>();
  }
  for (DeviceRecord& device : run.devices) device.probes = std::vector<ProbeReading>();
  return {.devices = std::move(run.devices),
          .results = std::move(run.results),
          .interrupted = run.interrupted};
}

Compared compare_fleet(std::vector<Run> members, std::optional<double> gate) {
  using namespace diagnosis;
  Run fleet = merged(std::move(members));
  std::vector<std::vector<std::size_t>> rows_of_device(fleet.devices.size());
  for (std::size_t i = 0; i < fleet.results.size(); ++i) {
    rows_of_device[fleet.results[i].device].push_back(i);
  }
  bool has_judged = false;
  for (const Model& model : models_of(fleet)) {
    if (compare_model(fleet, model, rows_of_device)) {
      has_judged = true;
    } else {
      fleet.notes.push_back(
          fmt::format("{} is not judged: that takes {} devices with a ceiling or a row in common.",
                      model.name, fewest_peers));
    }
  }
  if (gate && !has_judged) {
    throw InputError(
        fmt::format("no model has {} devices with a ceiling or a row in common, so "
                    "there is nothing to gate; give more runs, or exactly two",
                    fewest_peers));
  }

  // A wrong result has no speed-up, and comes first.
  const auto slowdown = [](const Finding& finding) {
    return finding.max_speedup.value_or(HUGE_VAL) - 1;
  };
  std::ranges::stable_sort(fleet.findings, std::greater{}, slowdown);
  const auto failed = std::ranges::count_if(
      fleet.findings, [&](const Finding& finding) { return fails_gate(slowdown(finding), gate); });
  if (failed == 0) return {std::move(fleet)};
  return {std::move(fleet),
          fmt::format("{} too slow or wrong",
                      failed == 1 ? "1 device is" : fmt::format("{} devices are", failed))};
}

}  // namespace headroom
