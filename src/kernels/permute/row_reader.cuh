#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/gpu_traits.hpp"
#include "kernels/permute/tile_plan.hpp"
#include "kernels/permute/words.cuh"

// The first half of a tile's way: from the input's rows into shared memory.
namespace headroom::kernels {

template <class Word>
using Load = std::conditional_t<sizeof(Word) < 4, std::uint32_t, Word>;

/// What one thread loads at each of up to `depth` steps, and where its words go.
template <class Word, bool ragged, int depth>
class RowReader {
 public:
  __device__ RowReader(const TilePlan& plan, const TileCorner& corner)
      : limits_(plan.limits[corner.begin_mask != 0 ? 1 : 0]) {
    // A ragged warp's last lane only lends its loads to the lane before. The next warp repeats it.
    const auto [row, lane] =
        plan.row_lanes.divide(threadIdx.x - (ragged ? threadIdx.x / warp_threads : 0));
    const TileOffset start = plan.rows(row);
    const std::byte* row_start = plan.input + (corner.input + start.global);
    first_ = lane * length;
    if constexpr (length > 1 && !ragged) first_ -= misalignment(row_start, 4) / word_bytes;
    source_ = row_start + first_ * word_bytes;
    row_index_ = row < plan.row_count ? row * plan.row_weight : idle;
    row_place_ = start.shared;
  }

  __device__ void load(const TilePlan& plan) {
    const int first_used = max(first_ - (ragged ? length : 0), 0);
    const int index = first_used < plan.row_words ? row_index_ + first_used : idle;
#pragma unroll
    for (int d = 0; d < depth; ++d) {
      if (is_past_end(plan, d)) break;
      loaded_[d] = load_word<Load<Word>, ragged>(source_ + plan.global_steps[d], index < limit(d));
    }
  }

  __device__ void store(const TilePlan& plan, unsigned tile) const {
    const Targets targets = find_targets(plan, tile);
    const unsigned shift = 8 * static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(source_));
#pragma unroll
    for (int d = 0; d < depth; ++d) {
      if (is_past_end(plan, d)) break;
      Load<Word> words = loaded_[d];
      if constexpr (ragged) {
        words =
            __funnelshift_r(words, __shfl_down_sync(~0U, words, 1), shift + plan.step_shifts[d]);
      }
#pragma unroll
      for (int i = 0; i < length; ++i) {
        Load<Word> word = words;
        if constexpr (length > 1) {
          word = select_bytes(words,
                              word_bytes == 1 ? targets.turns[i] : 0x10 + 0x22 * targets.turns[i]);
        }
        store_shared<word_bytes>(targets.places[i] + plan.shared_steps[d], word,
                                 targets.indices[i] < limit(d));
      }
    }
  }

  /// Instead of both, for the few tiles at the input's ends, where whole loads would reach outside.
  __device__ void move_by_words(const TilePlan& plan, unsigned tile) const {
    constexpr int at_once = 4 * length;
#pragma unroll 1
    for (int d = 0; d < plan.step_count && row_index_ != idle; ++d)
      prefetch(source_ + plan.global_steps[d]);
    const Targets targets = find_targets(plan, tile);
#pragma unroll 1
    for (int d = 0; d < plan.step_count; d += at_once / length) {
      const auto wanted = [&](int k) {
        return targets.indices[k % length] < limit(d + k / length);
      };
      unsigned words[at_once];
#pragma unroll
      for (int k = 0; k < at_once; ++k) {
        const auto* step =
            reinterpret_cast<const Word*>(source_ + plan.global_steps[d + k / length]);
        words[k] = load_element(step + targets.turns[k % length], wanted(k));
      }
#pragma unroll
      for (int k = 0; k < at_once; ++k) {
        store_shared<word_bytes>(targets.places[k % length] + plan.shared_steps[d + k / length],
                                 words[k], wanted(k));
      }
    }
  }

 private:
  static constexpr int word_bytes = sizeof(Word);
  static constexpr int length = sizeof(Load<Word>) / word_bytes;
  static constexpr int idle = 1 << 30;  ///< An index beyond every limit.

  /// For each word of a load, in the order in which this thread stores them.
  struct Targets {
    int turns[length];  ///< Which word it is.
    int indices[length];
    unsigned places[length];
  };

  __device__ static bool is_past_end(const TilePlan& plan, int d) {
    return d > 0 && d % step_group == 0 && d >= plan.step_count;
  }

  __device__ int limit(int d) const { return d < limited_steps ? limits_[d] : idle; }

  __device__ Targets find_targets(const TilePlan& plan, unsigned tile) const {
    const unsigned lane = threadIdx.x % warp_threads;
    const bool lends = ragged && lane == warp_threads - 1;
    Targets targets;
    unsigned columns[length];
#pragma unroll
    for (int i = 0; i < length; ++i) {
      targets.turns[i] = static_cast<int>((i + (lane >> plan.rotation_shift)) % length);
      const int column = first_ + targets.turns[i];
      targets.indices[i] =
          column >= 0 && column < plan.row_words && !lends ? row_index_ + column : idle;
      targets.places[i] = tile + row_place_;
      columns[i] = max(column, 0);
    }
    plan.in_row.add_shared(columns, targets.places);
    return targets;
  }

  const int* limits_;
  const std::byte* source_;
  int first_;  ///< The place in its row of the word at `source_`, which may be before the row.
  int row_index_;
  int row_place_;
  Load<Word> loaded_[depth];
};

}  // namespace headroom::kernels
