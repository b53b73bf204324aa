#include "inject/launches.hpp"

#include <algorithm>
#include <utility>

namespace headroom::inject {
namespace {

constexpr std::size_t most_remembered = std::size_t{1} << 18;

struct CurrentLaunch {
  LaunchFacts facts{};
  bool is_captured = false;
};
thread_local std::optional<CurrentLaunch> current_launch;

}  // namespace

void Launches::remember(FactsById& known, std::uint64_t id, const LaunchFacts& facts) {
  if (facts.local_bytes == 0 && !facts.part) return;
  known.insert_or_assign(known.end(), id, facts);
  if (known.size() > most_remembered) known.erase(known.begin());
}

std::uint32_t Launches::local_bytes_of(void* kernel) {
  std::unique_lock lock(mutex_);
  if (const auto known = local_bytes_.find(kernel); known != local_bytes_.end()) {
    return known->second;
  }
  lock.unlock();  // The driver may call back.
  constexpr int local_size_attribute = 3;
  int bytes = 0;
  int device = 0;
  // A launch takes either a CUfunction or a CUkernel.
  if (driver_.function_attribute(&bytes, local_size_attribute, kernel) != cupti::success &&
      driver_.kernel_attribute != nullptr && driver_.current_device(&device) == cupti::success) {
    driver_.kernel_attribute(&bytes, local_size_attribute, kernel, device);
  }
  lock.lock();
  return local_bytes_[kernel] = static_cast<std::uint32_t>(bytes);
}

void Launches::begin(void* kernel, std::uint32_t correlation) {
  current_launch = CurrentLaunch{{local_bytes_of(kernel), gemm_being_launched(kernel)}};
  const std::lock_guard lock(mutex_);
  remember(by_correlation_, correlation, current_launch->facts);
}

void Launches::end(bool succeeded, std::uint32_t correlation) {
  if (current_launch && succeeded && !current_launch->is_captured) {
    ++unrecorded_;
  } else {
    const std::lock_guard lock(mutex_);
    by_correlation_.erase(correlation);
  }
  current_launch.reset();
}

void Launches::node_created(std::uint64_t node) {
  if (!current_launch) return;
  current_launch->is_captured = true;
  const std::lock_guard lock(mutex_);
  remember(by_node_, node, current_launch->facts);
}

void Launches::node_cloned(std::uint64_t node, std::uint64_t original) {
  const std::lock_guard lock(mutex_);
  if (const auto known = by_node_.find(original); known != by_node_.end()) {
    remember(by_node_, node, known->second);
  }
}

bool Launches::forget_nodes() {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(std::exchange(by_node_, {}),
                             [](const auto& node) { return node.second.part.has_value(); });
}

void Launches::forget_kernels() {
  forget_gemm_kernels();
  const std::lock_guard lock(mutex_);
  local_bytes_.clear();
}

LaunchFacts Launches::facts_of(const cupti::KernelRecord& record) {
  const std::lock_guard lock(mutex_);
  if (record.graph_node != 0) {
    const auto known = by_node_.find(record.graph_node);
    return known == by_node_.end() ? LaunchFacts{} : known->second;
  }
  --unrecorded_;
  const auto known = by_correlation_.extract(record.correlation);
  return known ? known.mapped() : LaunchFacts{};
}

}  // namespace headroom::inject
