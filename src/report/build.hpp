#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "headroom/report.hpp"
#include "report/document.hpp"

namespace headroom::report {

/// `brief` is a screen or two that end with the findings. `full` begins with them, and has more
/// rows, more columns and every chart.
enum class Length { brief, full };

Document build_document(const Run& run, Length length);

Section notes_section(std::span<const std::string> notes);

/// Rows, or a trace's calls.
std::size_t count_measurements(const Run& run);

/// Whether Headroom timed it on a device, now or before it was saved.
bool was_measured(const Run& run);

}  // namespace headroom::report

namespace headroom {

/// As `text_report`, for a run that may have no device.
std::string brief_report(const Run& run, const TextStyle& style = {});

}  // namespace headroom
