#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "model/format.hpp"
#include "record/races.hpp"
#include "report/sections/context.hpp"

// What a table can say of a row. Every table of rows is a choice of these columns and a few of its
// own.
namespace headroom::report {

/// A row in its place in a table.
struct ListedRow {
  const Context& context;
  const Result& row;
  std::string name{};
  std::string title{};  ///< Of the group that it begins.
  RaceRows rivals{};    ///< The row among them.
};

struct RowColumn {
  const char* title;
  Align align;
  Cell (*cell)(const ListedRow&);
  Fit fit = Fit::whole;
  bool is_extra = false;  ///< Only a full report has it.

  constexpr RowColumn titled(const char* other) const {
    return {other, align, cell, fit, is_extra};
  }
  constexpr RowColumn optional(bool is = true) const {
    return {title, align, cell, is ? Fit::optional : Fit::whole, is_extra};
  }
  constexpr RowColumn extra(bool is = true) const { return {title, align, cell, fit, is}; }
};

Blocks tabulate(const std::vector<RowColumn>& columns, const std::vector<ListedRow>& rows);

/// Empty unless the quantity is known and above zero.
template <class Unit>
std::string text_if_any(const std::optional<Quantity<Unit>>& quantity) {
  return quantity && quantity->value > 0 ? to_text(*quantity) : "";
}
Cell share_cell(std::optional<double> share);

/// The row's first finding; in a full report, all of them.
Cell finding_cell(const Context& context, const Result& row);

namespace column {
extern const RowColumn name, time, spread, bandwidth, arithmetic, clock, of_limit, bound, timing,
    finding;
}

}  // namespace headroom::report
