#pragma once

#include <string>
#include <string_view>

#include "headroom/run.hpp"
#include "headroom/trace.hpp"
#include "record/races.hpp"

// What reports call things, where that is not their JSON spelling.
namespace headroom {

/// "1 chain", "8 chains".
std::string counted(std::int64_t count, std::string_view noun);

std::string_view label_of(DataPath path);
std::string_view label_of(Delay delay);

/// "gemv f32 t 5672x10864"; "fma f32 65536 threads, 4 chains, 256 steps".
std::string label_of(const Problem& problem);

/// The same without the op and the type: "t 5672x10864".
std::string shape_label(const Problem& problem);

/// "cuBLAS, gemv f32 t 5672x10864"; for a user's kernel, "flip, n=1024".
std::string subject_of(const Result& row);

/// What the rows of one kernel in a sweep share, though their template arguments differ.
std::string_view launch_line_of(const Result& row);

/// Whether a run of users' kernels is told in operations, and not in bytes.
bool is_known_by_flops(const Run& run);

/// The rate that the row's op is known by: operations for arithmetic, else bytes.
std::string headline_rate(const Result& row);

/// The program and its script. A trace may hold more than the user asked to be shown.
std::string command_text(const Trace& trace);

}  // namespace headroom
