#pragma once

// From HIP's hip_runtime_api.h, so that building needs no ROCm. The simulator shares them.

#include <cstddef>
#include <cstdint>

namespace lh::hip {

/// Of a module, function, stream, event or graph.
using Handle = void *;

enum class Status : int {
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  InvalidConfiguration = 9,
  InvalidDeviceFunction = 98,
  NoDevice = 100,
  InvalidDevice = 101,
  InvalidImage = 200,
  NoBinaryForGpu = 209,
  FileNotFound = 301,
  InvalidHandle = 400,
  IllegalState = 401,
  NotFound = 500,
  LaunchFailure = 719,
  StreamCaptureUnsupported = 900
};

constexpr unsigned nonBlockingStream = 1;
constexpr int relaxedCapture = 2;

/// hipDeviceProp_t as it is from ROCm 6.0 on. What lh does not use is only bytes.
struct DeviceProperties {
  char name[256];
  uint8_t uuid[16];
  std::byte afterUuid[16];
  size_t memoryBytes, ldsBytes;
  int registers, waveLanes;
  size_t pitch;
  int mostThreads, largestBlock[3], largestGrid[3], clockKhz;
  size_t constantBytes;
  int major, minor;
  std::byte afterMinor[20];
  int computeUnits, hasTimeout, isIntegrated;
  std::byte afterIntegrated[184];
  int pciBus, pciDevice, pciDomain;
  std::byte afterPci[20];
  int l2Bytes;
  std::byte afterL2[540];
  /// Such as "gfx942:sramecc+:xnack-".
  char archName[256];
  std::byte afterArchName[56];
};
static_assert(offsetof(DeviceProperties, clockKhz) == 348 &&
              offsetof(DeviceProperties, computeUnits) == 388 &&
              offsetof(DeviceProperties, pciBus) == 584 &&
              offsetof(DeviceProperties, l2Bytes) == 616 &&
              offsetof(DeviceProperties, archName) == 1160 && sizeof(DeviceProperties) == 1472);

/// Hosts know the simulator by this name.
constexpr const char *simulatorName = "lh AMD simulator";
/// The architecture that it poses as, in JSON.
constexpr const char *simulatedArchVariable = "LH_SIM_AMD_ARCH";

} // namespace lh::hip
