#pragma once

#include <cstdlib>
#include <string>

#include "measure/ceilings_cache.hpp"
#include "temporary_folder.hpp"
#include "workflows/device_choice.hpp"
#include "workflows/new_run.hpp"

namespace headroom {

/// While it lives, the user's cache holds these ceilings for the device, so no probe has to run.
class KnownCeilings {
 public:
  KnownCeilings(const std::string& device, const Ceilings& ceilings) {
    setenv("XDG_CACHE_HOME", folder_.path().c_str(), 1);
    Run run = new_run("ceilings");
    run.devices.push_back(choose_device(device).record);
    run.devices.front().ceilings = ceilings;
    run.devices.front().ceilings_date = run.started;
    run.devices.front().probes = {{.ceiling = "dram_read", .value = 1}};
    CeilingsCache::of_user()->store(run);
  }
  KnownCeilings(const KnownCeilings&) = delete;
  KnownCeilings& operator=(const KnownCeilings&) = delete;
  ~KnownCeilings() { unsetenv("XDG_CACHE_HOME"); }

 private:
  TemporaryFolder folder_;
};

}  // namespace headroom
