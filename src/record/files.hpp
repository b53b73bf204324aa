#pragma once

#include <functional>
#include <iosfwd>
#include <string>

#include "headroom/units.hpp"

// Each function throws InputError with the path and the system's reason.
namespace headroom {

inline constexpr Bytes max_input_size = 2 * gibibyte;

/// The whole file, or standard input for "-". Refuses more than `max_input_size`.
std::string read_file(const std::string& path);

/// Whether `read_file` would take it, and it can be read twice: not standard input, nor a pipe.
bool is_file_within_limit(const std::string& path);

/// Replaces the file in one step: readers see the old content or the new, a failure leaves the old,
/// and Ctrl-C waits until it is done. A stream is appended to.
void write_file(const std::string& path, const std::function<void(std::ostream&)>& write);

/// A pipe, a device, or a file that the shell has redirected output to, as /dev/stdout may be.
bool is_stream(const std::string& path);

/// Throws what `write_file` would, but before the work that produces the content.
void require_writable(const std::string& path);

/// The same text for every way of naming one file: absolute, with symbolic links followed.
std::string resolved_path(const std::string& path);

/// Whether both exist and are one file, by whatever links.
bool is_same_file(const std::string& one, const std::string& other);

}  // namespace headroom
