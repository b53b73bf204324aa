#include "diagnose/compare/matching.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "diagnose/compare/row_keys.hpp"
#include "diagnose/compare/rows.hpp"
#include "record/fleets.hpp"

namespace headroom::diagnosis {
namespace {

/// Devices of one model are paired in order, and then whatever is left.
std::vector<std::optional<std::size_t>> match_devices(const Run& before, const Run& after) {
  std::vector<std::optional<std::size_t>> partners(before.devices.size());
  std::vector<bool> is_taken(after.devices.size());
  for (const bool by_model : {true, false}) {
    std::multimap<std::string, std::size_t> free;
    for (std::size_t i = 0; i < after.devices.size(); ++i) {
      if (!is_taken[i]) free.emplace(by_model ? model_name(after.devices[i]) : "", i);
    }
    for (std::size_t i = 0; i < partners.size(); ++i) {
      const auto [first, last] = free.equal_range(by_model ? model_name(before.devices[i]) : "");
      if (partners[i] || first == last) continue;
      partners[i] = first->second;
      is_taken[first->second] = true;
      free.erase(first);
    }
  }
  return partners;
}

/// The logarithms of a row's sizes: those of its shape, its grid or its bytes.
using Sizes = std::array<double, 3>;

Sizes log_sizes(const Result& row) {
  Sizes sizes{};
  const auto log = [](auto size) { return std::log(std::max(1.0, static_cast<double>(size))); };
  if (row.problem.shape.size() == sizes.size()) {
    std::ranges::transform(row.problem.shape, sizes.begin(), log);
  } else if (row.launch) {
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      sizes[i] = log(row.launch->grid[i]) + log(row.launch->block[i]);
    }
  } else {
    sizes[0] = log(row.bytes.value_or(Bytes{}).value);
  }
  return sizes;
}

double log_volume(const Sizes& sizes) { return sizes[0] + sizes[1] + sizes[2]; }

/// Rows of the two runs that have one key.
struct Namesakes {
  std::vector<const Result*> before{};
  std::vector<const Result*> after{};
};

/// The slowest goes with the slowest, and so on, so that their order does not matter.
void pair_by_rank(Namesakes& rows, const auto& pair) {
  for (auto* side : {&rows.before, &rows.after}) {
    if (side->size() < 2) continue;
    std::ranges::stable_sort(*side, std::greater{},
                             [](const Result* row) { return cost_of(*row); });
  }
  for (std::size_t i = 0; i < std::min(rows.before.size(), rows.after.size()); ++i) {
    pair(rows.before[i], rows.after[i]);
  }
}

/// The nearest in size go together. Only neighbours in volume are tried, which bounds the cost.
void pair_by_size(Namesakes& rows, const auto& pair) {
  constexpr std::ptrdiff_t neighbours = 16;
  const auto volume = [](const Result* row) { return log_volume(log_sizes(*row)); };
  std::ranges::stable_sort(rows.after, {}, volume);
  std::multimap<double, std::pair<const Result*, const Result*>> by_distance;
  for (const Result* before : rows.before) {
    const Sizes sizes = log_sizes(*before);
    const auto middle = std::ranges::lower_bound(rows.after, log_volume(sizes), {}, volume);
    const auto first = middle - std::min(neighbours, middle - rows.after.begin());
    const auto last = middle + std::min(neighbours, rows.after.end() - middle);
    for (const Result* after : std::ranges::subrange(first, last)) {
      const Sizes others = log_sizes(*after);
      double distance = 0;
      for (std::size_t i = 0; i < sizes.size(); ++i) distance += std::abs(sizes[i] - others[i]);
      by_distance.emplace(distance, std::pair(before, after));
    }
  }
  for (const auto& [distance, both] : by_distance) pair(both.first, both.second);
}

}  // namespace

Matching match_runs(const Run& before, const Run& after) {
  Matching matching{match_devices(before, after), std::vector<const Result*>(after.results.size())};
  for (const Result& row : before.results) matching.missing.push_back(&row);
  std::vector<bool> is_paired(before.results.size());
  const auto pair = [&](const Result* earlier, const Result* later) {
    const Result*& baseline = matching.baselines[later - after.results.data()];
    if (baseline != nullptr || is_paired[earlier - before.results.data()]) return;
    baseline = earlier;
    is_paired[earlier - before.results.data()] = true;
  };

  for (const Likeness likeness : likenesses) {
    if (matching.missing.empty()) break;
    RowKeys keys;
    std::unordered_map<std::string, Namesakes> groups(matching.missing.size());
    for (const Result* row : matching.missing) {
      if (const auto device = matching.devices[row->device]) {
        groups[keys.key_of(*row, likeness, *device)].before.push_back(row);
      }
    }
    for (std::size_t i = 0; i < after.results.size(); ++i) {
      if (matching.baselines[i] != nullptr) continue;
      const Result& row = after.results[i];
      const auto group = groups.find(keys.key_of(row, likeness, row.device));
      if (group != groups.end()) group->second.after.push_back(&row);
    }
    for (auto& [key, rows] : groups) {
      if (likeness == Likeness::same) {
        pair_by_rank(rows, pair);
      } else {
        pair_by_size(rows, pair);
      }
    }
    std::erase_if(matching.missing,
                  [&](const Result* row) { return is_paired[row - before.results.data()]; });
  }
  return matching;
}

}  // namespace headroom::diagnosis
