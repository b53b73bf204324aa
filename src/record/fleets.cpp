#include "record/fleets.hpp"

#include <map>
#include <utility>

namespace headroom {

std::string model_name(const DeviceRecord& device) {
  std::string name = device.name.empty() ? "Unnamed device" : device.name;
  if (const auto threads = device.spec.processors; threads && device.kind == DeviceKind::cpu) {
    name += ", " + std::to_string(*threads) + (threads == 1 ? " thread" : " threads");
  }
  return name;
}

std::vector<Model> models_of(const Run& run) {
  std::map<std::string, std::vector<std::size_t>> by_name;
  for (std::size_t i = 0; i < run.devices.size(); ++i) {
    by_name[model_name(run.devices[i])].push_back(i);
  }
  std::vector<Model> models;
  models.reserve(by_name.size());
  for (auto& [name, devices] : by_name) models.push_back({name, std::move(devices)});
  return models;
}

}  // namespace headroom
