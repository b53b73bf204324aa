#pragma once

#include <cstddef>
#include <string_view>

#include "headroom/report.hpp"

namespace headroom::cli {

/// Standard output's width, and whether to color it: only a terminal, and never under NO_COLOR.
TextStyle stdout_terminal();
TextStyle stderr_terminal();

/// One line on standard error, rewritten in place and erased at the end. Silent off a terminal.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void show(std::string_view step, std::size_t done, std::size_t total) const;
  /// A line that stays, on a terminal or not.
  void warn(std::string_view warning) const;

 private:
  bool visible_;
};

}  // namespace headroom::cli
