#include "diagnose/sweep/inquiry.hpp"
#include "model/peaks.hpp"

namespace headroom::diagnosis {
namespace {

/// A card whose base clock is under this share of its boost is built to fall that far under load.
constexpr double far_below_boost = 0.6;
/// Less work than this does not hold the power up for long.
constexpr Seconds heavy_work{1e-3};

constexpr const char* power_advice =
    "The usual cause is the power limit, or heat. Compare kernels at the clock that they hold.";

/// What the driver and the experiments say about a low clock, each sentence after a space.
std::string power_evidence(const Evidence& row) {
  const auto& reasons = row.result.power.throttle_reasons;
  std::string text = reasons.empty() ? "" : fmt::format(" The driver reports {}.", listed(reasons));
  const auto add = [&](ExperimentKind kind, const char* how, const char* conclusion) {
    const Experiment* experiment = row.experiment(kind);
    if (experiment == nullptr || !experiment->clock) return;
    const bool recovered = *experiment->clock > *row.result.clock * row.noise();
    text += fmt::format(" {} it holds {}{}.", how, to_text(*experiment->clock),
                        recovered ? conclusion : ", which is no better");
  };
  add(ExperimentKind::zeros, "On zeros, which draw less power,", ", so power is the cause");
  add(ExperimentKind::burst, "In a short burst", ", so brief benchmarks overstate it");
  return text;
}

std::optional<Found> measured_drop(const Evidence& row, Hertz rated) {
  const double share = *row.result.clock / rated;
  if (share > 1 - notable_loss) return std::nullopt;
  return Found{
      .basis = row.basis(), .max_speedup = 1 / share, .words = [&row, rated] {
        const Hertz clock = *row.result.clock;
        return Words{
            fmt::format("The clock held {}, not the {} that the peak assumes, which costs {}.{}",
                        to_text(clock), to_text(rated), percent(1 - clock / rated),
                        power_evidence(row)),
            power_advice,
            {{"clock", clock.value}, {"rated_clock", rated.value}}};
      }};
}

std::optional<Found> suspected_drop(const Evidence& row, Hertz rated) {
  const Spec& spec = row.device.spec;
  if (!spec.base_clock || *spec.base_clock > far_below_boost * rated ||
      (row.result.problem.op != Op::gemm && !is_tensor(*row.unit)) || row.time < heavy_work) {
    return std::nullopt;
  }
  const double share = row.fraction() / (row.tiled ? row.tiled->waves.share() : 1);
  const Hertz implied = rated * share;
  if (share >= near_limit || implied < *spec.base_clock * near_limit ||
      row.has(FindingId::unaligned))
    return std::nullopt;
  return Found{
      .max_speedup = 1 / share, .words = [&row, &spec, implied, rated] {
        return Words{
            fmt::format("{}. Suspect the {} cap: that is the peak at {}, and under load this card "
                        "may fall from {} to its {} base clock.",
                        standing_text(row), spec.power_limit ? to_text(*spec.power_limit) : "power",
                        to_text(implied), to_text(rated), to_text(*spec.base_clock)),
            "Watch the clock during a long run: nvidia-smi --query-gpu=clocks.sm,power.draw "
            "--format=csv -l 1. If it stays high, the kernel is the cause.",
            {{"implied_clock", implied.value}, {"base_clock", spec.base_clock->value}}};
      }};
}

/// DRAM has a clock of its own, but slow SMs cannot issue loads fast enough to keep it busy.
std::optional<Found> starved_loads(const Evidence& row) {
  const auto& clock = row.result.clock;
  const auto& boost = row.device.spec.clock;
  if (!clock || !boost || *clock > far_below_boost * *boost || row.fraction() >= near_limit ||
      row.yardstick != nullptr)
    return std::nullopt;
  return Found{.words = [&row, &clock, &boost] {
    return Words{
        fmt::format("The clock held only {} of {}, which can slow even a memory-bound kernel.{}",
                    to_text(*clock), to_text(*boost), power_evidence(row)),
        power_advice,
        {{"clock", clock->value}, {"rated_clock", boost->value}}};
  }};
}

std::optional<Found> clock_drop(const Evidence& row) {
  if (!row.limit) return std::nullopt;
  if (row.bound_by(Bound::memory)) return starved_loads(row);
  const auto peak = row.device.peaks.math.find(*row.unit);
  if (peak == row.device.peaks.math.end() || !peak->second.clock) return std::nullopt;
  if (row.result.clock) return measured_drop(row, *peak->second.clock);
  if (row.limit->source != RoofSource::peak) return std::nullopt;
  return suspected_drop(row, *peak->second.clock);
}

std::string clock_held(const Evidence& row) {
  return row.bound_by(Bound::compute) && row.result.clock ? "clock: " + to_text(*row.result.clock)
                                                          : "";
}

void blame_clock(Inquiry& inquiry) {
  const Evidence& row = inquiry.row;
  if (!inquiry.is_open() || !row.bound_by(Bound::compute)) return;
  const auto loss = inquiry.median_loss([](const Evidence& at) {
    return at.result.clock ? std::optional(at.result.clock->value) : std::nullopt;
  });
  if (!loss) return;
  const Hertz sound = *inquiry.stretch.sound().result.clock;
  if (*loss < notable_factor) {
    return inquiry.rule_out(
        fmt::format("clock: {}, against {}", to_text(sound / *loss), to_text(sound)));
  }
  inquiry.blame(
      {.id = FindingId::clock_drop,
       .basis = row.basis(),
       .message = fmt::format("The clock holds {} at these sizes, and {} beside them.{}",
                              to_text(sound / *loss), to_text(sound), power_evidence(row)),
       .next_step = power_advice,
       .evidence = {{"clock", sound.value / *loss}, {"sound_clock", sound.value}}},
      *loss);
}

}  // namespace

template <>
Rule rule<FindingId::clock_drop>() {
  return {
      .in_row = clock_drop, .clears = clock_held, .step = Step::hardware, .in_cliff = blame_clock};
}

}  // namespace headroom::diagnosis
