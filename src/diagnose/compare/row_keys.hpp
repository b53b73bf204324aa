#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <unordered_map>

#include "headroom/run.hpp"

namespace headroom::diagnosis {

/// Gives equal keys to rows that did the same work in the same way.
class RowKeys {
 public:
  /// Call it for every row first, one run after another.
  void learn(const Result& row, std::size_t run);

  std::string key_of(const Result& row) const;

 private:
  /// Of the rows with one name and no shape, such as those of a table of bytes and times.
  struct Amounts {
    std::size_t first_run = 0;
    std::set<double> of_first_run{};
    std::size_t last_run = 0;
    double last = 0;
    bool vary_within_a_run = false;
  };

  std::unordered_map<std::string, Amounts> amounts_;
};

}  // namespace headroom::diagnosis
