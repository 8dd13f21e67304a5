#pragma once

#include <cstdint>
#include <functional>
#include <level_zero/ze_api.h>
#include <string>
#include <vector>

namespace lh::sim::xe {

struct DeviceSettings {
  /// Hosts know the simulator by this name.
  std::string name = "lh Xe simulator";
  uint32_t pciId = 0;
  bool integrated = false;
  /// 8 on the GPUs that lack the matrix and block instructions.
  uint32_t simdWidth = 16;
  uint32_t xeCores = 20;
  uint64_t memoryBytes = uint64_t{12} << 30;
  uint64_t maxAllocationBytes = (uint64_t{4} << 30) - 4096;
  uint64_t cacheBytes = 18 << 20;
  uint32_t clockMhz = 0;
};

struct Settings {
  std::vector<DeviceSettings> devices = {{}};
  ze_api_version_t apiVersion = ZE_API_VERSION_1_3;
  uint32_t driverVersion = 1;
  bool relaxedAllocations = true;
  /// Of the two queue groups, the one that can compute. On Intel's GPUs it is the first.
  uint32_t computeOrdinal = 0;

  uint32_t timerBits = 32;
  uint64_t ticksPerSecond = 19'200'000;
  uint64_t firstTick = 0;
  /// How far a launch moves the clock. In the shipped driver it stands still.
  std::function<uint64_t(uint32_t groupSize)> ticksOfLaunch = [](uint32_t) { return 0; };
  /// Asked before each call; any other result than success takes the call's place.
  std::function<ze_result_t(const char *call)> intercept = [](const char *) {
    return ZE_RESULT_SUCCESS;
  };
};

/// Each driver library defines this once.
const Settings &settings();

} // namespace lh::sim::xe
