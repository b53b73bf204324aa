#pragma once

#include <iosfwd>

#include "headroom/run.hpp"

namespace headroom {

/// One page that needs no network: the verdict, the charts that the run has data for, the tables.
/// Its size is bounded: a long run's tables and charts say what they leave out.
void write_html(std::ostream& out, const Run& run);

/// Rows, or a trace's calls. The page states it, so that a run cut short can be told from it.
std::size_t count_measurements(const Run& run);

}  // namespace headroom
