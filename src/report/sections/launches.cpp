#include <fmt/core.h>

#include <set>

#include "model/text.hpp"
#include "record/counts.hpp"
#include "report/labels.hpp"
#include "report/sections/columns.hpp"
#include "report/sections/kernels.hpp"
#include "report/sections/sections.hpp"

namespace headroom::report {
namespace {

template <std::string Resources::* which>
constexpr RowColumn resource(const char* title) {
  return {title, Align::right,
          [](const ListedRow& at) -> Cell { return resources_of(at.row).*which; }};
}

std::vector<RowColumn> launch_columns(const Context& context) {
  const bool ran = context.run.results.front().has_time();
  const bool by_flops = is_known_by_flops(context.run);
  constexpr RowColumn speed{"Speed", Align::right, [](const ListedRow& at) -> Cell {
                              return speed_in(at.rivals, at.row);
                            }};
  std::vector<RowColumn> columns{column::name};
  if (ran) {
    columns = {column::name,
               column::time,
               speed,
               column::bandwidth.optional(by_flops),
               column::arithmetic.optional(!by_flops),
               column::of_limit,
               column::bound.optional()};
  }
  // Of a wide table, the right side may be out of sight.
  if (context.is_full) columns.push_back(column::finding);
  columns.insert(columns.end(), {resource<&Resources::registers>("Registers").optional(ran),
                                 resource<&Resources::shared>("Shared").extra(ran),
                                 resource<&Resources::local>("Local").extra(ran),
                                 resource<&Resources::spills>("Spills").extra(ran),
                                 resource<&Resources::fp64>("FP64").extra(ran),
                                 resource<&Resources::occupancy>("Occupancy").extra(ran),
                                 resource<&Resources::waves>("Waves").extra(ran)});
  if (!context.is_full) columns.push_back(column::finding);
  return columns;
}

}  // namespace

Sections launches_section(const Context& context) {
  const Run& run = context.run;
  if (run.results.size() == 1) return {};
  const std::vector<RaceRows> settings = settings_of(run);
  const bool is_one_line = settings.size() == run.results.size();
  std::vector<ListedRow> listed;
  for (const RaceRows rivals : settings) {
    if (listed.size() >= context.most(200, 2000)) break;
    std::string title = is_one_line ? "" : rivals.front().set;
    for (const Result* row : ranked(rivals)) {
      listed.push_back({context, *row, is_one_line ? row->set : "  " + row->impl,
                        std::exchange(title, {}), rivals});
    }
  }
  return titled(is_one_line       ? run.results.front().inspection->launch_line
                : context.is_full ? "Launches"
                                  : "",
                tabulate(launch_columns(context), listed) +
                    rest_of(listed.size(), run.results.size(), "rows"));
}

Sections uncounted_sections(const Run& run) {
  std::set<std::string> instructions;
  std::set<std::pair<std::string_view, int>> loops;
  for (const Result& row : run.results) {
    instructions.insert(row.inspection->uncounted.begin(), row.inspection->uncounted.end());
    for (const auto& [source, number, counts] : row.inspection->lines) {
      if (count_of(counts, Count::looped_atomic_requests) > 0 && source < run.sources.size()) {
        loops.emplace(file_name(run.sources[source].path), number);
      }
    }
  }
  Blocks blocks;
  if (!instructions.empty()) {
    blocks.emplace_back(
        Paragraph{joined({instructions.begin(), instructions.end()}, ", ") +
                      ". Their work is missing from the counts; --flops and --bytes can state it.",
                  "Not counted: "});
  }
  std::vector<std::string> places;
  places.reserve(loops.size());
  for (const auto& [file, number] : loops) places.push_back(fmt::format("{}:{}", file, number));
  if (!places.empty()) {
    blocks.emplace_back(Paragraph{"the arithmetic and the retries of the atomics at " +
                                      joined(places, ", ") + ". Each is a compare-and-swap loop.",
                                  "Not counted: "});
  }
  return titled("", std::move(blocks));
}

}  // namespace headroom::report
