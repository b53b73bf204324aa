#include "backends/cuda/nvml.hpp"

#include <array>
#include <utility>

#include "headroom/error.hpp"

// Some toolkits have no nvml.h, so the few signatures and constants needed are stated here.
namespace headroom::cuda {
namespace {

constexpr int nvml_success = 0;
constexpr int insufficient_size = 7;
constexpr int die_sensor = 0;
constexpr unsigned version_capacity = 80;

std::optional<Watts> from_milliwatts(std::optional<unsigned> milliwatts) {
  if (!milliwatts) return std::nullopt;
  return Watts{1e-3 * *milliwatts};
}

}  // namespace

Nvml::Nvml(const std::string& pci_bus_id)
    : library_({"libnvidia-ml.so.1"}, "it comes with NVIDIA's driver") {
  const auto initialise = library_.function<int()>("nvmlInit_v2");
  const auto find = library_.function<int(const char*, void**)>("nvmlDeviceGetHandleByPciBusId_v2");
  if (initialise() != nvml_success || find(pci_bus_id.c_str(), &device_) != nvml_success) {
    throw UnavailableError("NVML cannot open the GPU at " + pci_bus_id);
  }
}

template <class Value, class... Selectors>
std::optional<Value> Nvml::read(const char* function, Selectors... selectors) const {
  Value value{};
  const auto get = library_.function<int(void*, Selectors..., Value*)>(function);
  if (get(device_, selectors..., &value) != nvml_success) return std::nullopt;
  return value;
}

std::optional<std::string> Nvml::driver_version() const {
  std::array<char, version_capacity> version{};
  const auto get = library_.function<int(char*, unsigned)>("nvmlSystemGetDriverVersion");
  if (get(version.data(), version_capacity) != nvml_success) return std::nullopt;
  return version.data();
}

std::optional<Watts> Nvml::power_limit() const {
  return from_milliwatts(read<unsigned>("nvmlDeviceGetEnforcedPowerLimit"));
}

PowerState Nvml::power_state() const {
  const auto mask = read<unsigned long long>("nvmlDeviceGetCurrentClocksEventReasons");
  return {.power = from_milliwatts(read<unsigned>("nvmlDeviceGetPowerUsage")),
          .celsius = read<unsigned>("nvmlDeviceGetTemperature", die_sensor),
          .throttle_reasons = throttle_reasons_in(mask.value_or(0))};
}

unsigned Nvml::compute_processes() const {
  // Given no room for the list, it answers with the room that it needs.
  unsigned count = 0;
  const auto list =
      library_.function<int(void*, unsigned*, void*)>("nvmlDeviceGetComputeRunningProcesses_v3");
  return list(device_, &count, nullptr) == insufficient_size ? count : 0;
}

std::vector<std::string> throttle_reasons_in(unsigned long long mask) {
  constexpr std::array<std::pair<unsigned long long, const char*>, 8> reasons{{
      {0x002, "clock-setting"},
      {0x004, "power-cap"},
      {0x008, "hardware-slowdown"},
      {0x010, "sync-boost"},
      {0x020, "software-thermal"},
      {0x040, "hardware-thermal"},
      {0x080, "power-brake"},
      {0x100, "display-clock"},
  }};
  std::vector<std::string> names;
  for (const auto& [bit, name] : reasons) {
    if ((mask & bit) != 0) names.emplace_back(name);
  }
  return names;
}

}  // namespace headroom::cuda
