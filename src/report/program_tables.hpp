#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "headroom/run.hpp"
#include "headroom/trace.hpp"
#include "report/table.hpp"

// A traced program in words and cells, for the terminal and the page alike.
namespace headroom {

struct ProgramTable {
  std::string title{};
  std::vector<Column> columns{};
  std::vector<std::vector<std::string>> cells{};
  std::vector<const Result*> rows{};  ///< Those that the cells show.
  std::string rest{};                 ///< A sentence on the rows that were left out, if any.
};

/// The kernels, the GEMMs and the transfers, each with at most `most` rows, if it has any.
std::vector<ProgramTable> program_tables(const Run& run, std::size_t most);

/// A traced row in one cell, with what tells it from others of its name.
std::string traced_label(const Result& row);

struct TimePart {
  const char* name;
  Seconds time;
  const char* meaning;
  bool is_work;
};

/// In the order in which they come.
std::vector<TimePart> parts_of(const Timeline& timeline);

/// "python train.py ran for 4.2 s and exited with status 0."
std::string ending_text(const Trace& trace);

}  // namespace headroom
