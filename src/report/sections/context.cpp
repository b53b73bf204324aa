#include "report/sections/context.hpp"

#include <fmt/core.h>

#include "model/format.hpp"

namespace headroom::report {

Sections titled(std::string heading, Blocks blocks) {
  Sections sections;
  if (!blocks.empty()) sections.push_back({std::move(heading), std::move(blocks)});
  return sections;
}

Blocks if_any_rows(Table table) {
  Blocks blocks;
  if (!table.rows.empty()) blocks.emplace_back(std::move(table));
  return blocks;
}

Blocks rest_of(std::size_t shown, std::size_t all, const char* things) {
  if (shown >= all) return {};
  return {Paragraph{fmt::format("These are the first {} of {} {}; --json has them all.", shown,
                                with_commas(static_cast<double>(all)), things)}};
}

}  // namespace headroom::report
