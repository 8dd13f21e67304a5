#include "sim/amd/hip/Settings.h"

#include "support/Json.h"

namespace lh::sim::amd {

/// `lh sim --arch` describes the card to pose as.
static Settings shippedSettings() {
  Settings shipped;
  Json arch = Json::parse(environment(hip::simulatedArchVariable, "{}"), nullptr, false);
  if (member(arch, "chip").is_string())
    shipped.chip = arch["chip"];
  if (member(arch, "compute_units").is_number())
    shipped.computeUnits = arch["compute_units"];
  if (member(arch, "clock_ghz").is_number())
    shipped.clockMhz = static_cast<int>(std::lround(1000 * arch["clock_ghz"].get<double>()));
  return shipped;
}

const Settings &settings() {
  static const auto *shipped = new Settings(shippedSettings()); // outlives the host's destructors
  return *shipped;
}

} // namespace lh::sim::amd
