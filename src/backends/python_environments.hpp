#pragma once

#include <filesystem>
#include <vector>

namespace headroom {

/// The prefixes under which pip or conda may have installed packages, the user's own choice first:
/// the active environments, each Python on PATH, then the user's site and the system's. None is
/// listed twice. Python itself is not started, since that can take seconds.
std::vector<std::filesystem::path> python_prefixes();

/// The folders of packages under `prefix` that exist, such as lib/python3.12/site-packages.
std::vector<std::filesystem::path> package_folders(const std::filesystem::path& prefix);

}  // namespace headroom
