#pragma once

#include <map>
#include <string>
#include <string_view>

#include "inspect/compile/nvcc.hpp"

namespace headroom::inspect {

struct ExtendedFile {
  std::string ptx{};
  std::map<std::string, std::string> refusals{};  ///< The compiler's message, by a line's name.
};

/// Compiles a user's file with named `lines` of code after it, less those that the compiler
/// refuses. Throws InputError if the file itself does not compile.
ExtendedFile compile_extended(const std::string& path, std::map<std::string, std::string> lines,
                              const Nvcc& nvcc);

/// Throws an InputError with the lines of `log` that matter to the user.
[[noreturn]] void fail_to_compile(const std::string& path, std::string_view log);

}  // namespace headroom::inspect
