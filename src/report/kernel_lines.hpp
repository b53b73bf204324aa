#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "headroom/inspection.hpp"
#include "headroom/run.hpp"

// A kernel's source, with its counts put into words. Views and pointers refer to the run.
namespace headroom {

struct Remark {
  std::string text{};        ///< "shared loads: 32 passes each, for 1 needed".
  bool shows_waste = false;  ///< Whether that costs time is for the findings to say.
};

struct AnnotatedLine {
  std::string_view path{};
  int number = 0;
  std::string_view text{};  ///< Empty if the run does not have it.
  double share = 0;         ///< Of the instructions that the kernel ran.
  std::vector<Remark> remarks{};
  std::vector<const Finding*> findings{};
};

/// The lines that have counts or findings, by file and number.
std::vector<AnnotatedLine> annotated_lines(const Run& run, const Result& row);

/// At most `most` of them, in their order: those with findings, with waste, or that run most.
std::vector<AnnotatedLine> weightiest(std::vector<AnnotatedLine> lines, std::size_t most);

/// The file of the finding's line.
std::string_view path_of(const Run& run, const Finding& finding);
std::string_view file_name(std::string_view path);
std::optional<std::string_view> source_line(const Run& run, std::string_view path, int number);

/// "33.6 MFLOP FP32", for each type that was used.
std::vector<std::string> arithmetic_of(const Counts& counts);

/// The unit whose roof is the row's.
MathUnit busiest_unit(const Result& row, const Peaks& peaks);

}  // namespace headroom
