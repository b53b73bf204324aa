#include "record/import/outcomes.hpp"

#include <algorithm>

#include "model/quantity_text.hpp"
#include "model/text.hpp"
#include "record/import/naming.hpp"

namespace headroom::importing {
namespace {

constexpr std::string_view pass_words =
    " pass passed ok okay success succeeded correct verified valid match \u2713 \u2714 \u2705 ";
constexpr std::string_view failure_words =
    " fail fails failed failure error err wrong incorrect invalid mismatch crash crashed timeout "
    "oom abort aborted segfault killed exception nan inf \u2717 \u2718 \u274C ";

constexpr std::string_view columns_of_success =
    " correct correctness passed ok verified verify verification valid validation check "
    "checked match matches allclose success ";
constexpr std::string_view columns_of_failure =
    " failed failures errors mismatches wrong rc returncode exit exitcode ";
constexpr std::string_view columns_of_outcome = " status outcome verdict disposition ";

bool has_any(const std::vector<std::string>& words, std::string_view vocabulary) {
  return std::ranges::any_of(words, [&](const auto& word) { return is_among(vocabulary, word); });
}

}  // namespace

bool tells_of_failure(std::string_view cell) { return has_any(name_words(cell), failure_words); }

bool holds_outcomes(std::string_view column) {
  const auto name = name_words(column);
  return has_any(name, columns_of_success) || has_any(name, columns_of_failure) ||
         has_any(name, columns_of_outcome);
}

std::optional<bool> outcome_in(std::string_view column, std::string_view cell) {
  const auto name = name_words(column);
  const auto words = name_words(cell);
  if (words.empty() || (name.empty() && number_in(cell))) return std::nullopt;
  const bool is_failure = has_any(name, columns_of_failure);
  const bool is_success = !is_failure && has_any(name, columns_of_success);
  const bool is_outcome = has_any(name, columns_of_outcome);

  if (const auto number = number_in(cell)) {
    if (is_failure || is_outcome) return *number == 0;
    return is_success && (*number == 0 || *number == 1) ? std::optional(*number == 1)
                                                        : std::nullopt;
  }
  const std::string& first = words.front();
  if (is_among(pass_words, first) && (words.size() == 1 || is_success || is_outcome)) return true;
  if (is_among(failure_words, first)) {
    // Under "speedup" or "stddev", NaN is only a gap.
    const bool is_gap = is_among(" nan inf ", first) && !is_success && !is_outcome &&
                        !has_any(name, " err error diff ");
    return is_gap ? std::nullopt : std::optional(false);
  }
  const bool names_error = name.size() == 1 && is_among(" error exception ", name.front());
  if (!is_failure && !is_success && !is_outcome && !names_error) return std::nullopt;
  if (words.size() == 1 && is_among(" true yes y false no n ", first)) {
    return is_among(" true yes y ", first) != (is_failure || names_error);
  }
  if (first == "no" || first == "0")
    return has_any(words, failure_words) ? std::optional(true) : std::nullopt;
  if (names_error) return is_among(" none null n na ", first);
  const bool denies = first == "not" && has_any(words, " ok correct valid ");
  return denies || has_any(words, failure_words) ? std::optional(false) : std::nullopt;
}

}  // namespace headroom::importing
