#pragma once

#include "runtime/Launcher.h"
#include "runtime/xe/LevelZero.h"

namespace lh::xe {

/// A device as discovery found it.
struct Adapter {
  ze_driver_handle_t driver;
  ze_device_handle_t device;
  DeviceInfo info;
  bool capable = false;
  /// Why its driver cannot build the kernels, with the cure; else empty.
  std::string driverObstacle;
  uint32_t engines = 0;
  /// A larger allocation needs the relaxed limit.
  uint64_t ordinaryAllocationBytes = 0;
  double msPerTick = 0;
  uint32_t timerBits = 0;
};

std::unique_ptr<Device> createDevice(const Adapter &adapter);

/// Its queue is a command list, immediate or not.
std::unique_ptr<Launcher> openLauncher(const CallersDevice &device);

} // namespace lh::xe
