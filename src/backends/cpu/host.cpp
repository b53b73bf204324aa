#include "backends/cpu/host.hpp"

#include <fmt/core.h>
#include <omp.h>
#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>

namespace headroom::cpu {
namespace {

std::string first_line(const std::string& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

/// The number that `text` starts with. Absent for "max" and -1, which both mean no limit.
std::optional<double> leading_number(const std::string& text) {
  const double number = std::strtod(text.c_str(), nullptr);
  return number > 0 ? std::optional(number) : std::nullopt;
}

std::optional<double> number_in(const std::string& path) {
  return leading_number(first_line(path));
}

/// What follows `key` and its separator, on the first line that starts with it.
std::string field(const std::string& path, const std::string& key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(key)) continue;
    return line.substr(std::min(line.find_first_not_of(" \t:", key.size()), line.size()));
  }
  return "";
}

/// The folders of the process's control group and of its ancestors, all of whose limits apply.
/// Lines read "0::/path" in version 2 and "4:cpu,cpuacct:/path" in version 1.
std::vector<std::string> cgroup_folders(const std::string& root, const std::string& controller) {
  std::vector<std::string> folders;
  std::ifstream file(root + "/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(file, id, ':') &&
                                          std::getline(file, controllers, ':') &&
                                          std::getline(file, path);) {
    const bool listed =
        fmt::format(",{},", controllers).find(fmt::format(",{},", controller)) != std::string::npos;
    if (!controllers.empty() && !listed) continue;
    const std::string mount = fmt::format("{}/sys/fs/cgroup/{}", root, listed ? controller : "");
    for (; path.find('/') != std::string::npos; path.erase(path.rfind('/'))) {
      folders.push_back(mount + path);
    }
    folders.push_back(mount);
  }
  return folders;
}

}  // namespace

std::string processor_name(const std::string& root) {
  const std::string name = field(root + "/proc/cpuinfo", "model name");
  return name.empty() ? "CPU" : name.substr(0, name.find_last_not_of(' ') + 1);
}

std::vector<int> allowed_cpus() {
  cpu_set_t mask{};
  sched_getaffinity(0, sizeof mask, &mask);
  // With OMP_PROC_BIND, OpenMP has already narrowed this thread's mask to its first place.
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> members(static_cast<std::size_t>(omp_get_place_num_procs(place)));
    omp_get_place_proc_ids(place, members.data());
    for (const int cpu : members) CPU_SET(cpu, &mask);
  }
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.push_back(cpu);
  }
  return cpus;
}

OnAllAllowedCpus::OnAllAllowedCpus() {
  sched_getaffinity(0, sizeof earlier_, &earlier_);
  cpu_set_t all{};
  for (const int cpu : allowed_cpus()) CPU_SET(cpu, &all);
  sched_setaffinity(0, sizeof all, &all);
}

OnAllAllowedCpus::~OnAllAllowedCpus() { sched_setaffinity(0, sizeof earlier_, &earlier_); }

std::optional<double> cpu_quota(const std::string& root) {
  std::optional<double> least;
  const auto apply = [&](std::optional<double> quota, std::optional<double> period) {
    if (quota && period && (!least || *quota / *period < *least)) least = *quota / *period;
  };
  for (const std::string& folder : cgroup_folders(root, "cpu")) {
    const std::string both = first_line(folder + "/cpu.max");
    apply(leading_number(both), leading_number(both.substr(both.find(' ') + 1)));
    apply(number_in(folder + "/cpu.cfs_quota_us"), number_in(folder + "/cpu.cfs_period_us"));
  }
  return least;
}

Bytes available_memory(const std::string& root) {
  Bytes least =
      leading_number(field(root + "/proc/meminfo", "MemAvailable")).value_or(0) * kibibyte;
  // A group's page cache gives way to new allocations, so only its anonymous memory is in use.
  const auto apply = [&](const std::string& folder, const char* limit_file, const char* used_key) {
    const std::optional<double> limit = number_in(folder + limit_file);
    if (!limit) return;
    const double used = leading_number(field(folder + "/memory.stat", used_key)).value_or(0);
    least = std::min(least, Bytes{std::max(*limit - used, 0.0)});
  };
  for (const std::string& folder : cgroup_folders(root, "memory")) {
    apply(folder, "/memory.max", "anon ");
    apply(folder, "/memory.limit_in_bytes", "total_rss ");
  }
  return least;
}

CacheSizes cache_sizes(const std::vector<int>& cpus, int threads, const std::string& root) {
  std::array<std::map<std::string, Bytes>, 3> caches;  // By level, then by the CPUs that share it.
  for (const int cpu : cpus) {
    for (int index = 0;; ++index) {
      const std::string folder =
          fmt::format("{}/sys/devices/system/cpu/cpu{}/cache/index{}/", root, cpu, index);
      const std::optional<double> level = number_in(folder + "level");
      const std::optional<double> kibibytes = number_in(folder + "size");
      if (!level || !kibibytes) break;
      if (*level > 3 || first_line(folder + "type") == "Instruction") continue;
      caches.at(static_cast<std::size_t>(*level) - 1)[first_line(folder + "shared_cpu_list")] =
          *kibibytes * kibibyte;
    }
  }
  CacheSizes totals;
  for (std::size_t level = 0; level < caches.size(); ++level) {
    int counted = 0;
    for (const auto& [sharers, size] : caches[level]) {
      if (counted++ < threads) totals[level] = totals[level].value_or(Bytes{}) + size;
    }
  }
  return totals;
}

}  // namespace headroom::cpu
