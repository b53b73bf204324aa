#pragma once

#include <optional>
#include <string_view>

// How people's tables say that a row was right, or failed.
namespace headroom::importing {

/// Whether a cell that should hold a time or a rate tells of a failure: "FAIL", "OOM", "nan".
bool tells_of_failure(std::string_view cell);

/// Whether a column of this name says how its rows ended: "status", "correct", "exit code".
bool holds_outcomes(std::string_view column);

/// Whether the cell says that its row was right. Absent if it says neither. Words such as "PASS"
/// count in any column; "yes" and "0" count only under a name such as "correct" or "status".
std::optional<bool> outcome_in(std::string_view column, std::string_view cell);

}  // namespace headroom::importing
