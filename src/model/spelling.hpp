#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace headroom {

/// How many characters must be added, dropped or replaced to turn one into the other.
std::size_t edit_distance(std::string_view a, std::string_view b);

/// " (did you mean 'rows'?)", or nothing if no known word is a slip of the hand away.
std::string did_you_mean(std::string_view word, const std::vector<std::string>& known);

}  // namespace headroom
