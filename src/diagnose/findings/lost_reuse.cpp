#include "diagnose/alignment.hpp"
#include "diagnose/sweep/inquiry.hpp"
#include "diagnose/trusted.hpp"
#include "model/peaks.hpp"
#include "model/statistics.hpp"

namespace headroom::diagnosis {
namespace {

/// Any rate lies under some tile's cap, so the match must be close, and hold for several sizes.
constexpr double near_cap = 0.8;
constexpr std::size_t plateau_rows = 3;
/// Operands this many times the size of the L2 stay in it only if the blocks take turns well.
constexpr double outgrows_l2 = 4;

/// The tile that libraries use for large products.
TileSize likely_tile(const Evidence& row) {
  if (row.tiled) return row.tiled->tile;
  return is_tensor(*row.unit) ? TileSize{256, 128} : TileSize{128, 128};
}

/// A GEMM that settles just under the rate that DRAM allows if every tile loads its own operands.
std::optional<Finding> reuse_lost_between_blocks(const Stretch& stretch) {
  const Evidence& row = stretch.slowest();
  const Problem& problem = row.result.problem;
  if (problem.op != Op::gemm || row.device.kind != DeviceKind::cuda ||
      !row.bound_by(Bound::compute) || stretch.rows.size() < plateau_rows) {
    return std::nullopt;
  }
  const auto dram = trusted(dram_roof, row.device, Work{.read = row.work.read});
  const auto& l2 = row.device.spec.l2;
  if (!dram || (l2 && stretch.rows.front()->work.read < outgrows_l2 * *l2)) return std::nullopt;

  // For each step of k a tile loads a column of A and a row of B, and does an FMA an element.
  const TileSize tile = likely_tile(row);
  const double intensity = 2.0 * static_cast<double>(tile.rows * tile.cols) /
                           static_cast<double>((tile.rows + tile.cols) * size_of(*problem.dtype));
  const FlopRate cap{intensity * dram->rate.value};
  std::vector<double> shares;
  shares.reserve(stretch.rows.size());
  for (const Evidence* slow : stretch.rows) shares.push_back(slow->work.flops / slow->time / cap);
  const Evidence& sound = stretch.sound();
  const double plateau = median(shares);
  if (plateau < near_cap || plateau > 1 || sound.work.flops / sound.time <= cap) {
    return std::nullopt;
  }
  return Finding{
      .id = FindingId::lost_reuse,
      .message = fmt::format("If blocks stop sharing their operands through the L2, {} caps a "
                             "{}x{} tile at {}. These sizes settle just under that, near {}.",
                             to_text(dram->rate), tile.rows, tile.cols, to_text(cap),
                             to_text(plateau * cap)),
      .next_step = cures_text(row,
                              "Split the product into blocks of a size that runs well, or use "
                              "a kernel that orders its tiles for the L2."),
      .evidence = {{"cap", cap.value}, {"plateau", plateau * cap.value}}};
}

/// Sizes whose rows all start in the same cache sets, between sizes whose rows do not.
std::optional<Finding> reuse_lost_to_stride(const Stretch& stretch) {
  constexpr std::int64_t least_stride_bytes = 1024;
  const Evidence& row = stretch.slowest();
  const std::int64_t stride = stride_alignment(row);
  const auto is_spread = [&](const Evidence* sound) {
    return sound == nullptr || stride_alignment(*sound) < stride;
  };
  const auto is_crowded = [](const Evidence* slow) {
    return stride_alignment(*slow) >= least_stride_bytes;
  };
  if (row.result.problem.op == Op::gemm || !std::ranges::all_of(stretch.rows, is_crowded)) {
    return std::nullopt;
  }
  Finding finding{.id = FindingId::lost_reuse};
  std::string proof;
  if (const Experiment* padded = row.experiment(ExperimentKind::padded)) {
    const double gain = row.gain_in(*padded);
    if (gain < row.telling_gain()) return std::nullopt;
    finding.basis = Basis::measured;
    proof =
        fmt::format(" Padded to {}, it runs {} as fast.", shape_text(padded->shape), times(gain));
  } else if (stretch.after == nullptr || stretch.rows.size() > 1 || !is_spread(stretch.before) ||
             !is_spread(stretch.after)) {
    return std::nullopt;
  }
  finding.message = fmt::format(
      "The rows of {} lie a multiple of {} apart, so a column falls in a few cache sets or memory "
      "channels, and lines are evicted before they are used up.{}",
      size_text(row), to_text(Bytes{static_cast<double>(stride)}), proof);
  finding.next_step = cures_text(row, "Lengthen each row by 128 bytes.");
  finding.evidence = {{"stride_multiple", static_cast<double>(stride)}};
  return finding;
}

void blame_lost_reuse(Inquiry& inquiry) {
  if (!inquiry.is_open()) return;
  auto cause = reuse_lost_between_blocks(inquiry.stretch);
  if (!cause) cause = reuse_lost_to_stride(inquiry.stretch);
  if (!cause) return;
  const bool was_tested = cause->basis == Basis::measured;
  inquiry.blame(std::move(*cause), inquiry.left(), was_tested);
}

}  // namespace

template <>
Rule rule<FindingId::lost_reuse>() {
  return {.step = Step::reuse, .in_cliff = blame_lost_reuse};
}

}  // namespace headroom::diagnosis
