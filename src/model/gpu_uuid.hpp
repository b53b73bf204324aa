#pragma once

#include <fmt/core.h>

#include <array>
#include <string>

namespace headroom {

/// As nvidia-smi prints it: "GPU-5ab32f38-e07d-...".
inline std::string uuid_text(const std::array<unsigned char, 16>& uuid) {
  std::string text = "GPU";
  for (std::size_t i = 0; i < uuid.size(); ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += fmt::format("{:02x}", uuid[i]);
  }
  return text;
}

}  // namespace headroom
