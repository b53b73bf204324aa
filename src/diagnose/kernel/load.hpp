#pragma once

#include <array>
#include <functional>
#include <optional>

#include "diagnose/row.hpp"
#include "headroom/inspection.hpp"
#include "model/occupancy.hpp"
#include "record/counts.hpp"

namespace headroom::diagnosis {

/// A part of the GPU that can be what a kernel waits for.
enum class Part {
  dram,
  l2_stores,
  atomics,
  block_starts,
  l1,
  constants,
  issue,
  fp64,
  special,
  tensor
};
inline constexpr std::size_t part_count = 10;

/// The kernel does FP64 arithmetic on floats, and keeps no doubles in memory.
bool is_promoted(const Inspection& inspection);

/// How long a counted launch keeps each part of the GPU busy, at the clock that it held.
class Load {
 public:
  /// Absent if the row was not counted, or too little is known of its GPU.
  static std::optional<Load> of(const Row& row);

  const Row& row;
  const Inspection& inspection;
  Occupancy occupancy;
  double processors;
  double blocks;
  double warps;
  /// The average SM's blocks, as a share of the busiest one's.
  double balance;

  double operator[](Count name) const { return count_of(inspection.counts, name); }
  Seconds time() const { return row.result.seconds; }

  /// The time in which the busiest SM gets through its part of `count` cycles of one SM's.
  Seconds sm_cycles(double count) const;
  Seconds cycles(double count) const { return Seconds{count / clock_.value}; }
  Seconds through_dram(Bytes bytes) const { return bytes / dram_; }
  Seconds through_l2(Bytes bytes) const { return bytes / l2_; }

  /// An estimate; for the parts of an SM, that of the busiest SM.
  Seconds busy(Part part) const;
  double share(Part part) const { return busy(part) / time(); }
  Part busiest() const;
  /// No part is busy enough to explain the time.
  bool is_waiting() const;

  /// The time if each warp waited only for the results of its own arithmetic.
  Seconds chain_time() const;
  /// The warp schedulers that ever have a warp.
  double busy_schedulers() const;

  /// What a timing includes of an empty launch.
  Seconds launch() const;
  /// The least time, with no waste left and the work spread evenly.
  Seconds floor() const;
  /// The most that taking `saving` off the time could gain.
  double gain(Seconds saving) const;

 private:
  Load(const Row& of_row, const Occupancy& of_launch, Hertz clock, Bandwidth dram);
  Seconds math(MathUnit unit, double flops) const;

  Hertz clock_;
  Bandwidth dram_;
  Bandwidth l2_;
};

/// A count of requests, times what each takes.
inline double total_of(const Counts& counts, Count requests, Count each) {
  return count_of(counts, requests) * count_of(counts, each);
}

/// The line with the most of something, if any has some, and the sum over all the lines.
struct Hotspot {
  const SourceLine* line = nullptr;
  double total = 0;

  double operator[](Count name) const { return count_of(line->counts, name); }
};

Hotspot hotspot_of(const Inspection& inspection,
                   const std::function<double(const Counts&)>& amount);

}  // namespace headroom::diagnosis
