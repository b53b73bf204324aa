#pragma once

#include <sched.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "headroom/units.hpp"

// What Linux says of this machine. `root` is the folder that holds /proc and /sys.
namespace headroom::cpu {

std::string processor_name(const std::string& root = "");

/// The logical CPUs in this thread's affinity mask, and in OpenMP's places.
std::vector<int> allowed_cpus();

/// Unpins this thread for a while, so that the threads it starts do not inherit its one core.
class OnAllAllowedCpus {
 public:
  OnAllAllowedCpus();
  ~OnAllAllowedCpus();
  OnAllAllowedCpus(const OnAllAllowedCpus&) = delete;
  OnAllAllowedCpus& operator=(const OnAllAllowedCpus&) = delete;

 private:
  cpu_set_t earlier_{};
};

/// The CPUs' worth of time that the process's control groups allow, if they set a limit.
std::optional<double> cpu_quota(const std::string& root = "");

/// What can be allocated without swapping or passing a control group's limit.
Bytes available_memory(const std::string& root = "");

/// The totals of L1, L2 and L3 data cache that `threads` threads have when they run on `cpus`.
using CacheSizes = std::array<std::optional<Bytes>, 3>;
CacheSizes cache_sizes(const std::vector<int>& cpus, int threads, const std::string& root = "");

}  // namespace headroom::cpu
