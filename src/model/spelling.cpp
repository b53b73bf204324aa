#include "model/spelling.hpp"

#include <algorithm>
#include <numeric>

#include "model/text.hpp"

namespace headroom {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (c == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

std::string did_you_mean(std::string_view word, const std::vector<std::string>& known) {
  std::size_t least = std::min<std::size_t>(2, word.size() / 2) + 1;
  std::string hint;
  for (const std::string& candidate : known) {
    const std::size_t distance = edit_distance(lowercase(word), lowercase(candidate));
    if (distance >= least) continue;
    least = distance;
    hint = " (did you mean " + in_quotes(candidate) + "?)";
  }
  return hint;
}

}  // namespace headroom
