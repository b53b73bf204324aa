#include <fmt/core.h>

#include <algorithm>

#include <cmath>
#include <functional>

#include "diagnose/alignment.hpp"
#include "diagnose/findings/findings.hpp"
#include "diagnose/sweep/cliff.hpp"
#include "diagnose/sweep/lost_reuse.hpp"
#include "diagnose/tiling.hpp"
#include "diagnose/wording.hpp"
#include "model/format.hpp"
#include "model/statistics.hpp"

namespace headroom::diagnosis {
namespace {

/// A factor under this explains too little of a cliff to be named.
constexpr double notable_factor = 1 / (1 - notable_loss);
/// Once the causes leave less than this, the search stops.
constexpr double explained = 1.15;

/// Collects the causes of a stretch, and keeps count of how much they leave unexplained.
class Inquiry {
 public:
  explicit Inquiry(const Stretch& slow) : stretch(slow), left_(slow.fall()) {}

  void blame(Finding cause, double factor) {
    cause.max_speedup = std::min(factor, stretch.fall());
    left_ /= factor;
    found.causes.push_back(std::move(cause));
  }
  void rule_out(std::string reason) { found.ruled_out.push_back(std::move(reason)); }
  bool is_open() const { return left_ >= explained; }
  double left() const { return left_; }

  const Stretch& stretch;
  Explanation found;

 private:
  double left_;
};

/// The median over the stretch of how many times larger `measure` is at the sound row. Absent
/// unless every row has the measure.
std::optional<double> median_loss(const Stretch& stretch,
                                  const std::function<std::optional<double>(const Row&)>& measure) {
  const auto sound = measure(stretch.sound());
  std::vector<double> losses;
  for (const Row* row : stretch.rows) {
    const auto own = measure(*row);
    if (!sound || !own) return std::nullopt;
    losses.push_back(*sound / *own);
  }
  return median(std::move(losses));
}

/// A finding of the row's own, reworded to stand outside it.
Finding quoted(Finding finding, const Row& row) {
  finding.message = at_size(row, finding.message);
  return finding;
}

void check_alignment(Inquiry& inquiry) {
  const Row& row = inquiry.stretch.slowest();
  if (unaligned_sizes(inquiry.stretch.sound()) != 0) return;
  for (const auto& cause : {unaligned(row), kernel_switch(row)}) {
    if (cause) inquiry.blame(quoted(*cause, row), inquiry.stretch.fall());
  }
}

void check_cache(Inquiry& inquiry) {
  const Stretch& stretch = inquiry.stretch;
  const Row& row = stretch.slowest();
  if (stretch.before == nullptr || stretch.after != nullptr || !row.bound_by(Bound::memory)) return;
  // A cache gives out gradually, from about half its size to a few times it.
  const Bytes last_fast = stretch.before->work.bytes();
  const auto cache = cache_holding(row.device, last_fast / 2);
  if (!cache || row.is_cold() || stretch.rows.front()->work.bytes() < cache->size / 2) return;
  inquiry.blame(
      {.id = FindingId::cache_resident,
       .message = fmt::format("The data outgrows the {} {} between {} and {}. The smaller sizes "
                              "measure that cache, and the larger the memory behind it.",
                              to_text(cache->size), cache_text(cache->level), to_text(last_fast),
                              to_text(stretch.rows.front()->work.bytes())),
       .next_step = "Judge the larger sizes against a plain copy, not against the smaller sizes.",
       .evidence = {{"cache", cache->size.value}}},
      stretch.fall());
}

void check_clock(Inquiry& inquiry) {
  const Stretch& stretch = inquiry.stretch;
  const auto loss = median_loss(stretch, [](const Row& row) {
    return row.result.clock ? std::optional(row.result.clock->value) : std::nullopt;
  });
  const Row& row = stretch.slowest();
  if (!loss || !row.bound_by(Bound::compute)) return;
  const Hertz sound = *stretch.sound().result.clock;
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

/// With the tiles unknown, one of the usual ones may still predict the fall and the recovery.
void guess_tiles(Inquiry& inquiry) {
  const Stretch& stretch = inquiry.stretch;
  const Row& row = stretch.slowest();
  const auto predicts = [&](Extent tile, const Row* other) {
    if (other == nullptr) return true;
    const double predicted = waves_at(*other, tile).share() / waves_at(row, tile).share();
    const double seen = pace_of(other->result) / pace_of(row.result);
    return std::abs(std::log(seen / predicted)) < std::log(explained);
  };
  double worst_share = 1;
  for (const Extent tile : usual_tiles) {
    for (const Row* slow : stretch.rows) {
      worst_share = std::min(worst_share, waves_at(*slow, tile).share());
    }
    if (!predicts(tile, stretch.before) || !predicts(tile, stretch.after)) continue;
    Row guessed = row;
    guessed.tiled = TiledWork{tile, waves_at(row, tile), true};
    const Waves sound = waves_at(stretch.sound(), tile);
    const Waves& own = guessed.tiled->waves;
    auto cause = sound.wave_share / own.wave_share >= sound.tile_share / own.tile_share
                     ? wave_quantization(guessed)
                     : tile_quantization(guessed);
    if (!cause) continue;
    return inquiry.blame(quoted(*cause, row), stretch.fall());
  }
  if (worst_share > 1 - notable_loss) {
    inquiry.rule_out(
        fmt::format("tiles and waves: the usual tiles lose {} at most", percent(1 - worst_share)));
  }
}

void check_tiles(Inquiry& inquiry) {
  const Stretch& stretch = inquiry.stretch;
  const Row& row = stretch.slowest();
  if (!is_tiled_gemm(row)) return;
  if (!row.tiled) return row.result.kernel.empty() ? guess_tiles(inquiry) : void();
  const auto check = [&](double Waves::* share, std::optional<Finding> cause, const char* name) {
    const auto loss =
        median_loss(stretch, [&](const Row& at) { return at.tiled ? at.tiled->waves.*share : 1; });
    if (cause && *loss >= notable_factor) return inquiry.blame(quoted(*cause, row), *loss);
    if (!cause) {
      inquiry.rule_out(fmt::format("{}: {} lost", name, percent(1 - row.tiled->waves.*share)));
    }
  };
  check(&Waves::wave_share, wave_quantization(row), "waves");
  check(&Waves::tile_share, tile_quantization(row), "tiles");
}

void check_reuse(Inquiry& inquiry) {
  auto cause = reuse_lost_between_blocks(inquiry.stretch);
  if (!cause) cause = reuse_lost_to_stride(inquiry.stretch);
  if (cause) inquiry.blame(std::move(*cause), inquiry.left());
}

/// Libraries change kernel at almost every size, so a change is blamed only for what is left over.
void check_kernel(Inquiry& inquiry, double left) {
  const Stretch& stretch = inquiry.stretch;
  const Row& row = stretch.slowest();
  Finding cause{.id = FindingId::kernel_switch};
  const Experiment* other = row.experiment(ExperimentKind::other_algorithm);
  const auto runs_same_kernel = [&](const Row* sound) {
    return sound != nullptr && sound->result.kernel == row.result.kernel;
  };
  const Result& last = stretch.rows.back()->result;
  if (other != nullptr && row.result.seconds / other->seconds >= explained) {
    cause.basis = Basis::measured;
    cause.message = fmt::format("The library chose {}, and {} is {} as fast.", row.result.kernel,
                                other->kernel, times(row.result.seconds / other->seconds));
  } else if (other != nullptr) {
    return inquiry.rule_out("choice of kernel: none of the library's others cures it");
  } else if (!row.result.kernel.empty() && !stretch.sound().result.kernel.empty()) {
    if (runs_same_kernel(stretch.before) || runs_same_kernel(stretch.after)) {
      return inquiry.rule_out("kernel switch: the same kernel runs at full speed beside it");
    }
    cause.message =
        fmt::format("{} runs {}; the faster {} runs {}.", size_text(row.result), row.result.kernel,
                    size_text(stretch.sound().result), stretch.sound().result.kernel);
  } else if (row.result.problem.op == Op::gemm && stretch.rows.size() > 1 &&
             stretch.after != nullptr && stretch.after->result.seconds * explained < last.seconds) {
    const Result& next = stretch.after->result;
    cause.message = fmt::format(
        "{} does more work than {} in less time ({} against {}), so the library probably changes "
        "kernel there.",
        size_text(next), size_text(last), to_text(next.seconds), to_text(last.seconds));
  } else {
    return;
  }
  cause.next_step = cures_text(row, "Time the library's other algorithms at these sizes.");
  inquiry.blame(std::move(cause), left);
}

void check_capacity(Inquiry& inquiry, const Row& largest) {
  constexpr double roomy = 0.8;
  const auto& memory = largest.device.spec.memory;
  const Bytes needed = largest.work.bytes();
  if (!memory || !(needed.value > 0)) return;
  if (needed < roomy * *memory) {
    return inquiry.rule_out(fmt::format("capacity: the sweep needs {} at most, of {}",
                                        to_text(needed), to_text(*memory)));
  }
  const Stretch& stretch = inquiry.stretch;
  const Row& first = *stretch.rows.front();
  if (stretch.after != nullptr || first.work.bytes() <= *memory) return;
  inquiry.blame(
      {.id = FindingId::slow_transfer,
       .message = fmt::format(
           "{} needs {}, and the device has {}, so the data is probably paged in from the host.",
           size_text(first.result), to_text(first.work.bytes()), to_text(*memory)),
       .next_step = "Split the problem into parts that fit.",
       .evidence = {{"working_set", first.work.bytes().value}, {"memory", memory->value}}},
      stretch.fall());
}

/// The run holds the evidence for this cause itself, and not only a rate that fits it.
bool is_seen(const Finding& cause, const Row& row) {
  if (cause.id == FindingId::wave_quantization || cause.id == FindingId::tile_quantization)
    return row.tiled && !row.tiled->is_guess;
  return cause.basis == Basis::measured ||
         (cause.id != FindingId::lost_reuse && cause.id != FindingId::kernel_switch);
}

std::string open_question(const Inquiry& inquiry) {
  const Stretch& stretch = inquiry.stretch;
  const auto& causes = inquiry.found.causes;
  const auto settles = [&](const Finding& cause) { return is_seen(cause, stretch.slowest()); };
  if (!inquiry.is_open() && std::ranges::any_of(causes, settles)) return {};
  const Row& row = stretch.after != nullptr ? *stretch.rows.back() : *stretch.rows.front();
  const Row& sound = stretch.after != nullptr ? *stretch.after : *stretch.before;
  const auto sizes = fmt::format("{} and {}", size_text(row.result), size_text(sound.result));
  if (causes.empty() && stretch.rows.size() == 1 && row.result.origin == Origin::imported) {
    return fmt::format("Time {} again: one slow row may be a disturbance.", sizes);
  }
  if (row.device.kind == DeviceKind::cpu) {
    return fmt::format("The cache and TLB counters of `perf stat` at {} would settle the cause.",
                       sizes);
  }
  const bool blames_tile =
      has(causes, FindingId::wave_quantization) || has(causes, FindingId::tile_quantization);
  if (blames_tile && row.result.kernel.empty())
    return "The kernel's name, which gives its tile, would settle the cause.";
  const bool is_traced = !row.result.kernel.empty() && row.result.clock;
  return fmt::format("{} at {} would settle the cause.",
                     is_traced || row.bound_by(Bound::memory)
                         ? "Nsight Compute's DRAM traffic and L2 hit rate"
                         : "The kernel's name and the clock",
                     sizes);
}

}  // namespace

Explanation explain(const Stretch& stretch, const Row& largest_of_sweep) {
  Inquiry inquiry(stretch);
  check_alignment(inquiry);
  if (inquiry.is_open()) check_cache(inquiry);
  if (inquiry.is_open()) check_capacity(inquiry, largest_of_sweep);
  if (inquiry.is_open()) {
    check_clock(inquiry);
    check_tiles(inquiry);
  }
  // A kernel that reuses less is both of these at once.
  if (const double left = inquiry.left(); inquiry.is_open()) {
    check_reuse(inquiry);
    check_kernel(inquiry, left);
  }
  inquiry.found.open_question = open_question(inquiry);
  std::ranges::stable_sort(inquiry.found.causes, std::greater{}, &Finding::max_speedup);
  return std::move(inquiry.found);
}

}  // namespace headroom::diagnosis
