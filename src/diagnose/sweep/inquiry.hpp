#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "diagnose/rule.hpp"
#include "diagnose/sweep/stretches.hpp"

namespace headroom::diagnosis {

/// Causes that leave less than this factor of a fall have explained it.
inline constexpr double explained = 1.15;
/// A factor under this explains too little of a cliff to be named.
inline constexpr double notable_factor = 1 / (1 - notable_loss);

/// What one stretch may be due to.
struct Explanation {
  std::vector<Finding> causes{};  ///< Largest first.
  std::vector<std::string> ruled_out{};
  std::string open_question{};  ///< The measurement that would decide; empty if none is needed.
};

/// The search for the causes of one stretch, to which each rule's `in_cliff` may add.
class Inquiry {
 public:
  /// Puts the stretch to the rules, step by step.
  static Explanation explain(const Stretch& stretch, const Evidence& largest_of_sweep);

  const Stretch& stretch;
  const Evidence& row;      ///< The slowest, which speaks for the stretch.
  const Evidence& largest;  ///< Of the sweep.

  /// The factor of the fall that earlier steps have left.
  double left() const { return left_before_step_; }
  bool is_open() const { return left() >= explained; }
  bool blames(FindingId id) const { return has(found_.causes, id); }

  /// `is_seen`: the run holds the evidence for the cause itself, and not only a rate that fits it.
  void blame(Finding cause, double factor, bool is_seen = true);
  /// Blames what the rule of `id` finds in `about`, a row of the stretch. False if that is nothing.
  bool blame_row(FindingId id, const Evidence& about, double factor, bool is_seen = true);
  void rule_out(std::string reason) { found_.ruled_out.push_back(std::move(reason)); }

  /// The median over the stretch of how many times larger `measure` is at the sound row. Absent
  /// unless every row has the measure.
  std::optional<double> median_loss(
      const std::function<std::optional<double>(const Evidence&)>& measure) const;

 private:
  Inquiry(const Stretch& slow, const Evidence& largest_of_sweep);
  void blame_faults_that_grew();
  std::string open_question() const;

  Explanation found_;
  double left_;
  double left_before_step_;
  bool has_seen_cause_ = false;
};

/// For the findings about tiles and waves, each of which loses the `share` of its name: blames
/// `id` where it loses more than beside the stretch.
void blame_tiling(Inquiry& inquiry, FindingId id, double Waves::* share, const char* name);

}  // namespace headroom::diagnosis
