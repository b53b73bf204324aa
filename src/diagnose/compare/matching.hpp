#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "headroom/run.hpp"

namespace headroom::diagnosis {

/// Which parts of two runs stand for each other, whatever their order.
struct Matching {
  std::vector<std::optional<std::size_t>> devices{};  ///< For each of `before`, its own in `after`.
  std::vector<const Result*> baselines{};             ///< For each row of `after`; null if new.
  std::vector<const Result*> missing{};               ///< The rows that only `before` has.
};

Matching match_runs(const Run& before, const Run& after);

}  // namespace headroom::diagnosis
