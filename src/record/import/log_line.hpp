#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "headroom/problem.hpp"
#include "record/import/format.hpp"

namespace headroom::importing {

/// What a line outside a table says: "gemm f16 M=4096: 1.2 ms (114 TFLOPS)".
struct LogLine {
  LabelledCells row{};    ///< A figure's unit is in its label.
  std::string name{};     ///< The words before the first cell.
  unsigned measures = 0;  ///< A bit for the Dimension of each time or rate.
  bool is_sentence = false;
  // What its words mention. Each is absent unless they give just one answer.
  std::optional<Op> op{};
  std::optional<DType> dtype{};
  std::string unit{};  ///< Of a time or a rate, with no number before it.
};

LogLine read_log_line(std::string_view text);

}  // namespace headroom::importing
