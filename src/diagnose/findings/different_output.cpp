#include <fmt/core.h>

#include "diagnose/findings/findings.hpp"

namespace headroom::diagnosis {

std::optional<Finding> different_output(const Row& row) {
  const Result& result = row.result;
  if (result.verified != false) return std::nullopt;
  Finding finding{
      .id = FindingId::different_output,
      .basis = row.basis(),
      .message = result.has_time()
                     ? "The output failed its check, so this is not the time of a right answer."
                     : "It failed, and gave no time.",
      .next_step = "Make the result correct before comparing its speed."};
  if (result.error) {
    finding.message += fmt::format(" Its relative error is {:.2g}.", *result.error);
    finding.evidence["error"] = *result.error;
  }
  return finding;
}

}  // namespace headroom::diagnosis
