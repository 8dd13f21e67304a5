#pragma once

#include "runtime/Launcher.h"
#include "runtime/amd/Hip.h"

namespace lh::amd {

/// A GPU that the runtime shows.
struct Adapter {
  const Hip &runtime;
  int number;
  /// Such as "gfx942".
  std::string chip;
  DeviceInfo info;

  bool capable() const { return chip == "gfx942" || chip == "gfx950"; }
};

/// Its queue is a `hipStream_t`. Any thread may use it, whatever its current device is.
std::unique_ptr<Launcher> createLauncher(const Adapter &adapter);

} // namespace lh::amd
