#include "sim/xe/driver/Settings.h"

#include "sim/Report.h"
#include "support/Json.h"

namespace lh::sim::xe {

/// `lh sim --arch` describes the card to pose as.
static Settings shippedSettings() {
  Settings shipped;
  DeviceSettings &device = shipped.devices[0];
  Json given = Json::parse(environment(deviceVariable, "{}"), nullptr, false);
  auto take = [&]<typename T>(const char *key, T &field) {
    if (given.contains(key) && given[key].is_number())
      field = given[key].get<T>();
  };
  take("pci_id", device.pciId);
  take("xe_cores", device.xeCores);
  take("cache_bytes", device.cacheBytes);
  take("clock_mhz", device.clockMhz);
  return shipped;
}

const Settings &settings() {
  static const auto *shipped = new Settings(shippedSettings()); // outlives the host's destructors
  return *shipped;
}

} // namespace lh::sim::xe
