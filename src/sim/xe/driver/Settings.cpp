#include "sim/xe/driver/Settings.h"

#include "sim/Report.h"
#include "support/Json.h"

namespace lh::sim::xe {

/// `lh sim --arch` describes the card to pose as.
static Settings shippedSettings() {
  Settings shipped;
  DeviceSettings &device = shipped.devices[0];
  Json arch = Json::parse(environment(deviceVariable, "{}"), nullptr, false);
  auto take = [&]<typename T>(const Json &value, double factor, T &field) {
    if (value.is_number())
      field = static_cast<T>(std::llround(value.get<double>() * factor));
  };
  if (const Json &ids = member(arch, "pci_ids"); ids.is_array() && !ids.empty())
    take(ids[0], 1, device.pciId);
  take(member(arch, "xe_cores"), 1, device.xeCores);
  take(member(arch, "l2_mib"), 1 << 20, device.cacheBytes);
  take(member(arch, "clock_ghz"), 1000, device.clockMhz);
  return shipped;
}

const Settings &settings() {
  static const auto *shipped = new Settings(shippedSettings()); // outlives the host's destructors
  return *shipped;
}

} // namespace lh::sim::xe
