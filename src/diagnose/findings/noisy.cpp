#include "diagnose/rule.hpp"

namespace headroom::diagnosis {
namespace {

Words outrun_words(const Evidence& row) {
  const double lag = row.time / row.outrun_by->time;
  return {fmt::format("This plain {} took {:.1f}x as long as a kernel that moves the same bytes, "
                      "so it was disturbed. The ceilings set the limit instead.",
                      row.result.impl, lag),
          "Stop other work on the machine, and run it again.",
          {{"lag", lag}}};
}

std::optional<Found> noisy(const Evidence& row) {
  constexpr double wide_spread = 0.1;
  if (row.outrun_by != nullptr) return Found{.words = [&row] { return outrun_words(row); }};
  if (!(row.spread > wide_spread)) return std::nullopt;
  return Found{.basis = Basis::measured, .words = [&row] {
                 return Words{fmt::format("The middle half of the {} samples spans {} of the "
                                          "median, so a smaller difference means nothing.",
                                          row.result.samples.size(), percent(row.spread)),
                              "Stop other work on the machine, or use a larger size.",
                              {{"spread", row.spread}}};
               }};
}

}  // namespace

template <>
Rule rule<FindingId::noisy>() {
  return {.kind = Kind::remark, .in_row = noisy};
}

}  // namespace headroom::diagnosis
