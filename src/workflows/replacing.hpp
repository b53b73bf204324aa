#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "headroom/run.hpp"

// Which files an output may replace.
namespace headroom {

enum class OutputFormat { json, csv, html };
constexpr auto spellings(OutputFormat) { return std::array{"json", "csv", "html"}; }

/// What matters of an output, whether it is on disk or still to be written.
struct OutputContents {
  std::string command{};  ///< That writes it. Empty if unknown, as is `device`.
  std::string device{};
  bool is_measured = false;
  bool is_interrupted = false;
  bool has_failures = false;  ///< A row was skipped, or the traced program failed.
  std::size_t measurements = 0;
};

bool is_measuring_command(const std::string& command);

OutputContents contents_of(const Run& run, OutputFormat format);

struct Objection {
  std::string holding{};        ///< What the file holds: "a run of 'bench'".
  bool is_only_fuller = false;  ///< A whole run of the same kind could replace it.
};

/// Absent if `path` is missing or empty, or is an earlier output that `fresh` takes the place of.
std::optional<Objection> objection_to_replacing(const std::string& path, OutputFormat format,
                                                const OutputContents& fresh);

}  // namespace headroom
