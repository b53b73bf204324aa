#pragma once

#include <array>
#include <set>
#include <string>
#include <unordered_map>

#include "headroom/run.hpp"

namespace headroom::diagnosis {

/// How much of a row a key holds. Each level pairs what the one before it left over.
enum class Likeness { same, same_code, same_kind };
inline constexpr std::array likenesses{Likeness::same, Likeness::same_code, Likeness::same_kind};

/// Gives equal keys to rows that did the same work in the same way.
class RowKeys {
 public:
  /// Keys are not text. Rows with different values of `place`, such as a device, never share one.
  std::string key_of(const Result& row, Likeness likeness, std::size_t place = 0);

 private:
  /// The bytes and the operations seen so far, for each name of rows that have no other size.
  std::unordered_map<std::string, std::array<std::set<double>, 2>> amounts_;
};

/// Makes one row, with samples, of the imported rows that repeat each other. The samples of a bare
/// rate are costs, not times: they give its noise, and must reach no output.
void merge_repetitions(Run& run);

}  // namespace headroom::diagnosis
