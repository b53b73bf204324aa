#pragma once

#include <array>
#include <optional>

#include "headroom/run.hpp"
#include "record/import/printed.hpp"

namespace headroom::importing {

/// A row as a file gives it, with up to three figures for its speed, in base units.
struct Reading {
  Result row{};
  std::optional<Printed> time{};
  std::optional<Printed> flop_rate{};
  std::optional<Printed> bandwidth{};
  bool time_has_unit = true;            ///< If not, a rate must show it.
  std::optional<Printed> token_rate{};  ///< A step makes a token for each of the batch.
  std::optional<double> parameters{};
};

/// The factors by which a time can be off for its unit alone, the likeliest first.
inline constexpr std::array unit_slips{1.0, 1e-3, 1e3, 1e-6, 1e6, 1e-9, 1e9};

/// Each has at most three sizes.
LaunchShape launch_shape(const Shape& grid, const Shape& block);

/// Whether two figures are the same, but for their rounding.
bool agree(Printed a, Printed b);

/// Gives the row one time: the most precise that its figures agree on. A figure that disagrees goes
/// into a `stated_` field. Work that the row lacks follows from its rates; a rate with neither work
/// nor time stays a bare rate.
void reconcile(Reading& reading);

/// Where a time and a rate are a power of 1000 apart, `reconcile` believes the rate. This takes the
/// shorter time instead if the device could have achieved it, and else the longer.
void settle_mislabelled_units(Run& run);

}  // namespace headroom::importing
