#include "diagnose/rule.hpp"

namespace headroom::diagnosis {
namespace {

Words unlike_the_reference(const OutputDifference& difference) {
  return {
      fmt::format("It computes something other than {}: {} of the {} numbers in argument {} "
                  "differ, from index {}.",
                  difference.reference, with_commas(difference.elements),
                  with_commas(difference.of), difference.argument, with_commas(difference.first)),
      "Its time is no rival to that one's. If both should agree, one has a bug.",
      {{"elements", difference.elements}, {"first", difference.first}}};
}

Words failed_check(const Evidence& row) {
  Words words{row.has_time()
                  ? "The output failed its check, so this is not the time of a right answer."
                  : "It failed, and gave no time.",
              "Make the result correct before comparing its speed."};
  if (const auto& error = row.result.error) {
    words.message += fmt::format(" Its relative error is {:.2g}.", *error);
    words.evidence["error"] = *error;
  }
  return words;
}

std::optional<Found> different_output(const Evidence& row) {
  const Inspection* inspection = row.inspection();
  const bool differs = inspection != nullptr && inspection->difference;
  if (!differs && row.result.verified != false) return std::nullopt;
  return Found{.basis = row.basis(), .words = [&row, differs] {
                 return differs ? unlike_the_reference(*row.inspection()->difference)
                                : failed_check(row);
               }};
}

}  // namespace

template <>
Rule rule<FindingId::different_output>() {
  return {.kind = Kind::correctness, .in_row = different_output};
}

}  // namespace headroom::diagnosis
