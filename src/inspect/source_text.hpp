#pragma once

#include <string>
#include <string_view>

// For C++ and PTX alike.
namespace headroom::inspect {

/// A file's text, without a byte order mark. Throws InputError.
std::string read_source(const std::string& path);

/// Takes a line off the front of `source`, whichever way it ends.
std::string_view take_source_line(std::string_view& source);

/// Line ends stay, so that line numbers hold.
void blank_comments(std::string& text);

std::string replaced(std::string text, std::string_view part, std::string_view replacement);

}  // namespace headroom::inspect
