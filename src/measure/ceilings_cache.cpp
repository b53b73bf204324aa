#include "measure/ceilings_cache.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "headroom/error.hpp"
#include "record/files.hpp"
#include "record/run_json.hpp"

namespace headroom {
namespace {

// Raise it when the probes or the rules for caching them change, so that older files go unread.
constexpr int cache_revision = 2;

// A container's host name changes with every start, so a UUID stands in for it where there is one.
const std::string& hardware_of(const DeviceRecord& device) {
  return device.uuid.empty() ? device.host : device.uuid;
}

std::string identity_of(const DeviceRecord& device, const std::string& version) {
  return fmt::format("{}|{}|{}|{}|{}|{}|{}|{}", cache_revision, version, device.name,
                     hardware_of(device), device.driver, device.spec.processors.value_or(0),
                     device.spec.simd, device.spec.power_limit.value_or(Watts{}).value);
}

}  // namespace

CeilingsCache::CeilingsCache(std::string folder) : folder_(std::move(folder)) {}

std::optional<CeilingsCache> CeilingsCache::of_user() {
  for (const auto& [variable, below] :
       {std::pair{"XDG_CACHE_HOME", "/headroom"}, std::pair{"HOME", "/.cache/headroom"}}) {
    const char* base = std::getenv(variable);
    // The XDG specification says to ignore a relative path.
    if (base != nullptr && base[0] == '/') return CeilingsCache(std::string(base) + below);
  }
  return std::nullopt;
}

std::string CeilingsCache::path_of(const DeviceRecord& device, const std::string& version) const {
  return fmt::format("{}/ceilings-{}-{:016x}.json", folder_, name_of(device.kind),
                     std::hash<std::string>{}(identity_of(device, version)));
}

std::optional<Run> CeilingsCache::load(const DeviceRecord& device,
                                       const std::string& version) const {
  try {
    Run run = run_from_json(read_file(path_of(device, version)));
    if (run.devices.size() != 1) return std::nullopt;
    const DeviceRecord& cached = run.devices.front();
    const bool is_whole = !cached.ceilings.math.empty() && !cached.ceilings.bandwidth.empty();
    if (is_whole && identity_of(cached, run.version) == identity_of(device, version)) return run;
    return std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void CeilingsCache::store(const Run& run) const {
  std::error_code reported_by_write_file;
  std::filesystem::create_directories(folder_, reported_by_write_file);
  write_file(path_of(run.devices.at(0), run.version),
             [&](std::ostream& out) { write_json(out, run); });
}

void CeilingsCache::discard(const DeviceRecord& device, const std::string& version) const {
  std::error_code reported_by_store;
  std::filesystem::remove(path_of(device, version), reported_by_store);
}

std::shared_ptr<void> CeilingsCache::try_turn(const DeviceRecord& device) const {
  std::error_code reported_by_store;
  std::filesystem::create_directories(folder_, reported_by_store);
  const std::string path = fmt::format("{}/probing-{:016x}.lock", folder_,
                                       std::hash<std::string>{}(hardware_of(device)));
  const std::shared_ptr<int> file(new int(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)),
                                  [](const int* descriptor) {
                                    if (*descriptor >= 0) close(*descriptor);
                                    delete descriptor;
                                  });
  return flock(*file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK ? nullptr : file;
}

}  // namespace headroom
