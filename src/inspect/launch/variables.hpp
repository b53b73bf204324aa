#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "inspect/launch/expression.hpp"
#include "inspect/launch/user_text.hpp"

// The variables of `--set`. Each function throws an InputError that names the place.
namespace headroom::inspect {

inline constexpr std::size_t max_variables = 100;
inline constexpr std::size_t max_races = 10'000;

struct Variable {
  std::string name{};
  UserText values{};  ///< "1024,2048:8192:x2".
};

/// Each of `sets` holds one or more NAME=VALUES, and no name comes twice.
std::vector<Variable> parse_variables(const std::vector<UserText>& sets);

/// One value of each variable.
struct Setting {
  Bindings bindings{};
  /// In order, without those that only follow from others, as `blocks=n/256` does.
  std::vector<std::string> names{};

  std::string text() const;  ///< "T=float n=1024".
};

/// Every combination of the variables' values, the last variable's changing fastest. A variable
/// comes after those that its values use. Each setting also holds `constants`.
std::vector<Setting> settings_of(std::vector<Variable> variables, const Bindings& constants);

}  // namespace headroom::inspect
