#pragma once

#include "runtime/amd/HipTypes.h"

#include <string>

namespace lh::sim::amd {

struct Settings {
  std::string name = hip::simulatorName;
  /// If empty, the device says that it is a gfx942, and runs the code of either chip.
  std::string chip;
  int computeUnits = 304, clockMhz = 0;
  /// How far a launch moves the clock. In the shipped runtime it stands still.
  uint64_t nanosecondsOfLaunch = 0;
};

/// Each library defines this once.
const Settings &settings();

} // namespace lh::sim::amd
