#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "headroom/error.hpp"

namespace headroom::inspect {

inline constexpr std::size_t max_written_length = 10'000;

/// An expression uses a name that has no value, unless the file has a constant of that name.
struct UnknownName : InputError {
  using InputError::InputError;
};

/// A launch line or a flag's value, and where the user wrote it.
struct UserText {
  std::string text{};
  std::string origin{};  ///< "my.cu:3", "--launch", "my.cu:4: --set".
  std::string folder{};  ///< Where its relative paths start; empty for the working directory.

  /// `parse(text)`, with the origin in front of any complaint and `context` behind the origin.
  auto read(const auto& parse, const std::string& context = "") const {
    try {
      if (text.size() > max_written_length) throw InputError("it has over 10,000 characters");
      return parse(text);
    } catch (const UnknownName& error) {
      throw UnknownName(origin + context + ": " + error.what());
    } catch (const InputError& error) {
      throw InputError(origin + context + ": " + error.what());
    }
  }
};

/// What the command line says, or the file's comments.
struct Directives {
  std::vector<UserText> launches{};
  std::vector<UserText> sets{};
  std::vector<UserText> symbols{};
  std::optional<UserText> flops{};
  std::optional<UserText> bytes{};
  std::optional<UserText> timing{};
  std::optional<UserText> timeout{};
  std::vector<std::string> compiler{};
};

}  // namespace headroom::inspect
