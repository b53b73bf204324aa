#include "diagnose/rule.hpp"
#include "model/text.hpp"

namespace headroom::diagnosis {
namespace {

/// How many times as fast the GPU is in FP32.
std::optional<double> fp32_lead(const DeviceRecord& device) {
  const auto& peaks = device.peaks.math;
  if (!peaks.contains(MathUnit::fp32) || !peaks.contains(MathUnit::fp64)) return std::nullopt;
  return peaks.at(MathUnit::fp32).rate / peaks.at(MathUnit::fp64).rate;
}

/// `detail` is one sentence or more.
Words promotion_words(const std::string& detail, std::map<std::string, double> evidence) {
  return {"The data is float, yet the kernel computes in FP64. " + detail,
          "Unless that is meant, give literals an f suffix (0.5f) and call the float functions "
          "(sqrtf, expf).",
          std::move(evidence)};
}

std::optional<Found> counted_promotion(const Evidence& row) {
  const Load& load = *row.load;
  if (!is_promoted(load.inspection)) return std::nullopt;
  const Hotspot worst = hotspot_of(load.inspection, [](const Counts& counts) {
    return count_of(counts, Count::fp64_flops) + count_of(counts, Count::fp64_conversions);
  });
  const double share = load.share(Part::fp64);
  return if_costly(
      row, {share / 2, 2 * share}, notable_cost,
      {.basis = Basis::measured, .line = worst.line, .words = [&load, share] {
         const double flops = load[Count::fp64_flops];
         const double conversions = load[Count::fp64_conversions];
         return promotion_words(
             fmt::format("It does {} that way and converts {} times, which fills {} of the time.",
                         to_text(Flops{flops}), with_commas(conversions), share_text(share)),
             {{"fp64_flops", flops}, {"fp64_conversions", conversions}});
       }});
}

std::optional<Found> profiled_promotion(const Evidence& row) {
  const std::string& signature = row.result.kernel;
  if (!contains(signature, "float") || contains(signature, "double")) return std::nullopt;
  const double share = row.counter(Counter::fp64_share);
  const double left =
      std::max(share / fp32_lead(row.device).value_or(2), row.counter(Counter::dram_share));
  // The conversions are not in that counter, and take at least as long again.
  return if_costly(
      row, {2 * share, 1 - left}, notable_cost, {.words = [share] {
        return promotion_words(
            fmt::format("It takes no doubles, and the FP64 unit is {} busy.", percent(share)),
            {{"fp64_share", share}});
      }});
}

std::optional<Found> fp64_promotion(const Evidence& row) {
  if (row.load) return counted_promotion(row);
  if (row.counter(Counter::fp64_share) > 0) return profiled_promotion(row);
  const Inspection* inspection = row.inspection();
  if (inspection == nullptr || inspection->compiled.takes_doubles) return std::nullopt;
  const SourceLine* line = hotspot_of(*inspection, Count::promotion_instructions).line;
  if (line == nullptr) return std::nullopt;
  return as_suspicion(
      row,
      {.line = line, .words = [&row] {
         const double instructions = count_of(row.inspection()->counts, Count::fp64_instructions);
         const auto lead = fp32_lead(row.device);
         return promotion_words(
             fmt::format(
                 "Its code has {} such instructions{}.", instructions,
                 lead ? fmt::format(", and on this GPU FP32 is {} times as fast", tenths(*lead))
                      : ""),
             {{"fp64_instructions", instructions}});
       }});
}

std::string promotion_is_hidden(const Evidence& row) {
  if (!row.load || !is_promoted(row.load->inspection)) return {};
  return fmt::format("fp64-promotion: {} of the time, behind other work",
                     percent(row.load->share(Part::fp64)));
}

}  // namespace

template <>
Rule rule<FindingId::fp64_promotion>() {
  return {.kind = Kind::cause, .in_row = fp64_promotion, .clears = promotion_is_hidden};
}

}  // namespace headroom::diagnosis
