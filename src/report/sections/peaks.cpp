#include <fmt/core.h>

#include "model/format.hpp"
#include "model/peaks.hpp"
#include "report/sections/sections.hpp"

namespace headroom::report {
namespace {

std::string math_working(const Spec& spec, MathUnit unit, const ClockedRate& peak) {
  std::string rate = to_text(peak.rate);
  if (!spec.processors || !peak.clock) return rate;
  const int processors = *spec.processors;
  const double operations = peak.rate.value / processors / peak.clock->value;
  return fmt::format("{} {}{} x {} x {} = {}", processors, spec.capability ? "SM" : "core",
                     processors == 1 ? "" : "s",
                     is_tensor(unit) ? fmt::format("{:.0f} ops", operations)
                                     : fmt::format("{:.0f} lanes x 2", operations / 2),
                     to_text(*peak.clock), rate);
}

std::string dram_working(const Spec& spec, Bandwidth peak) {
  if (!spec.bus_bits || !spec.pin_bits_per_second) return to_text(peak);
  return fmt::format("{} bits / 8 x {:g} Gbit/s = {}", *spec.bus_bits,
                     *spec.pin_bits_per_second / 1e9, to_text(peak));
}

}  // namespace

Table peaks_table(const DeviceRecord& device) {
  const Peaks& peaks = device.peaks;
  Table table{{{""}, {"Peak"}, {"Ridge, FLOP/B", Align::right}}};
  for (const auto& [unit, peak] : peaks.math) {
    table.add({title_of(unit), math_working(device.spec, unit, peak),
               peaks.dram ? rounded(peak.rate.value / peaks.dram->value) : ""});
  }
  if (peaks.dram) table.add({"DRAM", dram_working(device.spec, *peaks.dram)});
  return table;
}

Sections peaks_legend(const DeviceRecord& device) {
  const auto& math = device.peaks.math;
  if (math.empty()) return {};
  std::string text = "The 2 is there because a fused multiply-add (FMA) is two operations.";
  if (is_tensor(math.rbegin()->first)) {
    text += " Tensor rates are dense, and accumulate in 32 bits or more unless they say otherwise.";
    if (device.spec.capability >= Capability{8, 0}) text += " Figures with sparsity are double.";
  }
  if (device.spec.tensor_clock) {
    text += fmt::format(" NVIDIA quotes this card's tensor rates at {}, below its boost clock.",
                        to_text(*device.spec.tensor_clock));
  }
  if (device.peaks.dram) {
    text += " A kernel that does fewer operations for each byte than the ridge is memory-bound.";
  }
  return titled("", {Paragraph{text}});
}

Sections catalogue_section(const Run& run) {
  Table table{{{"Name"},
               {"CC", Align::right},
               {"SMs", Align::right},
               {"MHz", Align::right},
               {"FP32", Align::right},
               {"FP64", Align::right},
               {"FP16 tensor", Align::right},
               {"GB/s", Align::right}}};
  for (const DeviceRecord& device : run.devices) {
    const auto& [math, dram] = device.peaks;
    const auto tera = [&math = math](MathUnit unit) {
      return math.contains(unit) ? rounded(math.at(unit).rate.value / 1e12) : "";
    };
    const Spec& spec = device.spec;
    table.add({device.name, spec.capability ? to_text(*spec.capability) : "",
               spec.processors ? std::to_string(*spec.processors) : "",
               spec.clock ? fmt::format("{:.0f}", spec.clock->value / 1e6) : "",
               tera(MathUnit::fp32), tera(MathUnit::fp64), tera(MathUnit::tensor_fp16),
               dram ? rounded(dram->value / 1e9) : ""});
  }
  return titled("Peaks in TFLOP/s; tensor rates are dense, with FP32 accumulation",
                {std::move(table)});
}

}  // namespace headroom::report
