#include "report/kernel_lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <tuple>

#include "model/format.hpp"
#include "record/counts.hpp"

namespace headroom {
namespace {

constexpr double wasteful_ratio = 1.5;

/// "4", "32.4".
std::string average_text(double value) { return fmt::format("{}", std::round(value * 10) / 10); }

void add_cost(std::vector<Remark>& remarks, const std::string& what, double each, double needed,
              const char* one, const char* many) {
  if (!(each > 0)) return;
  const bool is_waste = needed > 0 && each >= wasteful_ratio * needed;
  const std::string amount = average_text(each);
  remarks.push_back({fmt::format("{} at {} {}{}", what, amount, amount == "1" ? one : many,
                                 is_waste ? " (" + average_text(needed) + " would do)" : ""),
                     is_waste});
}

std::vector<Remark> remarks_on(const Counts& counts, const Result& row) {
  using enum Count;
  const bool has_run = row.seconds > Seconds{0};
  const auto count = [&](Count name) { return count_of(counts, name); };
  std::vector<Remark> remarks;
  for (std::string& kind : arithmetic_of(counts)) remarks.push_back({std::move(kind)});
  add_cost(remarks, "loads " + to_text(Bytes{count(load_bytes)}), count(sectors_per_load),
           count(needed_sectors_per_load), "sector", "sectors");
  add_cost(remarks, "stores " + to_text(Bytes{count(store_bytes)}), count(sectors_per_store),
           count(needed_sectors_per_store), "sector", "sectors");
  add_cost(remarks, "shared loads", count(passes_per_shared_load),
           count(needed_passes_per_shared_load), "pass", "passes");
  add_cost(remarks, "shared stores", count(passes_per_shared_store),
           count(needed_passes_per_shared_store), "pass", "passes");
  add_cost(remarks, "constant loads", count(passes_per_constant_load), 1, "pass", "passes");
  for (const auto& [what, requests, collisions] :
       {std::tuple{"atomics", atomic_requests, atomic_collisions},
        {"shared atomics", shared_atomic_requests, shared_atomic_collisions}}) {
    if (!(count(requests) > 0)) continue;
    const bool collides = count(collisions) >= 2;
    remarks.push_back({collides ? fmt::format("{}, {} lanes on one address", what,
                                              average_text(count(collisions)))
                                : what,
                       collides});
  }
  if (count(looped_atomic_requests) > 0) {
    remarks.push_back({"a compare-and-swap loop, whose arithmetic and retries are not counted"});
  }
  // The assembler keeps some of PTX's local arrays in registers.
  const bool may_use_local = !has_run && row.inspection->compiled.local_memory > Bytes{0};
  if (count(local_requests) > 0 || (may_use_local && count(local_instructions) > 0)) {
    remarks.push_back({"local memory", true});
  }
  if (!has_run && count(fp64_instructions) > 0) remarks.push_back({"FP64"});
  if (count(fp64_conversions) > 0) remarks.push_back({"FP64 conversions"});
  if (const double lanes = count(active_lanes); lanes > 0 && lanes < 31.5) {
    remarks.push_back({average_text(lanes) + " of 32 lanes", lanes * wasteful_ratio <= 32});
  }
  return remarks;
}

}  // namespace

std::vector<AnnotatedLine> annotated_lines(const Run& run, const Result& row) {
  std::map<std::pair<std::size_t, int>, AnnotatedLine> by_place;
  const double total = count_of(row.inspection->counts, Count::warp_instructions);
  for (const auto& [source, number, counts] : row.inspection->lines) {
    AnnotatedLine line{.share = total > 0 ? count_of(counts, Count::warp_instructions) / total : 0,
                       .remarks = remarks_on(counts, row)};
    if (line.share > 0 || !line.remarks.empty()) by_place[{source, number}] = std::move(line);
  }
  for (const Finding& finding : row.findings) {
    if (!finding.line) continue;
    const auto source = std::ranges::find(run.sources, path_of(run, finding), &SourceFile::path);
    by_place[{source - run.sources.begin(), *finding.line}].findings.push_back(&finding);
  }
  std::vector<AnnotatedLine> lines;
  for (auto& [place, line] : by_place) {
    if (place.first >= run.sources.size() || place.second < 1) continue;
    line.path = run.sources[place.first].path;
    line.number = place.second;
    line.text = source_line(run, line.path, line.number).value_or("");
    lines.push_back(std::move(line));
  }
  return lines;
}

std::vector<AnnotatedLine> weightiest(std::vector<AnnotatedLine> lines, std::size_t most) {
  if (lines.size() <= most) return lines;
  const auto weight = [](const AnnotatedLine& line) {
    return std::tuple(!line.findings.empty(),
                      std::ranges::any_of(line.remarks, &Remark::shows_waste),
                      !line.remarks.empty(), line.share, -line.number, line.path);
  };
  std::vector<decltype(weight(lines.front()))> weights;
  std::ranges::transform(lines, std::back_inserter(weights), weight);
  std::ranges::sort(weights, std::greater{});
  std::erase_if(lines, [&](const AnnotatedLine& line) { return weight(line) <= weights[most]; });
  return lines;
}

std::string_view path_of(const Run& run, const Finding& finding) {
  return finding.file.empty() && !run.sources.empty() ? run.sources.front().path : finding.file;
}

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::optional<std::string_view> source_line(const Run& run, std::string_view path, int number) {
  const auto source = std::ranges::find(run.sources, path, &SourceFile::path);
  if (source == run.sources.end()) return std::nullopt;
  const auto line = source->lines.find(std::to_string(number));
  if (line == source->lines.end()) return std::nullopt;
  return line->second;
}

std::vector<std::string> arithmetic_of(const Counts& counts) {
  std::vector<std::string> kinds;
  for (const auto& [name, label] : {std::pair{Count::fp32_flops, " FP32"},
                                    {Count::fp64_flops, " FP64"},
                                    {Count::fp16_flops, " FP16"},
                                    {Count::tensor_flops, " on tensor cores"}}) {
    if (count_of(counts, name) > 0) kinds.push_back(to_text(Flops{count_of(counts, name)}) + label);
  }
  return kinds;
}

MathUnit busiest_unit(const Result& row, const Peaks& peaks) {
  const MathUnit tensor = row.inspection->compiled.tensor_unit.value_or(MathUnit::tensor_fp16);
  std::pair busiest{0.0, MathUnit::fp32};
  for (const auto& [name, unit] : {std::pair{Count::fp32_flops, MathUnit::fp32},
                                   {Count::fp64_flops, MathUnit::fp64},
                                   {Count::fp16_flops, MathUnit::fp16},
                                   {Count::tensor_flops, tensor}}) {
    const auto peak = peaks.math.find(unit);
    if (peak == peaks.math.end()) continue;
    const double time = count_of(row.inspection->counts, name) / peak->second.rate.value;
    if (time > busiest.first) busiest = {time, unit};
  }
  return busiest.second;
}

}  // namespace headroom
