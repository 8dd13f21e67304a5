// Errors, and the one device.

#include "sim/Report.h"
#include "sim/amd/hip/Calls.h"

#include <cstdio>
#include <mutex>

const lh::sim::Identity lh::sim::identity = {"amdsim", "mfma"};

namespace lh::sim::amd {

static thread_local Status lastError = Status::Success;

Status guard(const char *name, const std::function<void()> &call) {
  static std::mutex mutex;
  static bool lost = false;
  std::scoped_lock lock(mutex);
  Status status = Status::LaunchFailure;
  try {
    if (lost)
      throw Refusal(status);
    call();
    return Status::Success;
  } catch (const Refusal &refusal) {
    if (*refusal.what())
      std::fprintf(stderr, "%s: %s: %s\n", identity.name, name, refusal.what());
    status = refusal.status;
  } catch (const std::bad_alloc &) {
    status = Status::OutOfMemory;
  } catch (const Fault &error) {
    report(error.finding, Severity::Error);
    lost = true;
  } catch (const std::exception &error) {
    report({Problem::Usage, cat(name, ": ", error.what())}, Severity::Error);
    lost = true;
  }
  lastError = status;
  return status;
}

extern "C" Status hipGetLastError() { return std::exchange(lastError, Status::Success); }
extern "C" Status hipPeekAtLastError() { return lastError; }

extern "C" const char *hipGetErrorName(Status status) {
  using enum Status;
  static const auto &names = *new std::map<Status, const char *>{
      {Success, "hipSuccess"},
      {InvalidValue, "hipErrorInvalidValue"},
      {OutOfMemory, "hipErrorOutOfMemory"},
      {InvalidConfiguration, "hipErrorInvalidConfiguration"},
      {InvalidDeviceFunction, "hipErrorInvalidDeviceFunction"},
      {NoDevice, "hipErrorNoDevice"},
      {InvalidDevice, "hipErrorInvalidDevice"},
      {InvalidImage, "hipErrorInvalidImage"},
      {NoBinaryForGpu, "hipErrorNoBinaryForGpu"},
      {FileNotFound, "hipErrorFileNotFound"},
      {InvalidHandle, "hipErrorInvalidHandle"},
      {IllegalState, "hipErrorIllegalState"},
      {NotFound, "hipErrorNotFound"},
      {LaunchFailure, "hipErrorLaunchFailure"},
      {StreamCaptureUnsupported, "hipErrorStreamCaptureUnsupported"}};
  return names.contains(status) ? names.at(status) : "hipErrorUnknown";
}

extern "C" const char *hipGetErrorString(Status status) { return hipGetErrorName(status); }

uint32_t ldsBytesOf(std::string_view chip) { return chip == "gfx950" ? 160 << 10 : 64 << 10; }

static void requireDevice(int device) {
  if (device != 0)
    throw Refusal(Status::InvalidDevice, "there is only device 0, and no ", device);
}

static hip::DeviceProperties propertiesOf(int device) {
  requireDevice(device);
  std::string chip = settings().chip.empty() ? "gfx942" : settings().chip;
  hip::DeviceProperties properties = {};
  settings().name.copy(properties.name, sizeof properties.name - 1);
  settings().name.copy(reinterpret_cast<char *>(properties.uuid), sizeof properties.uuid);
  (chip + ":sramecc+:xnack-").copy(properties.archName, sizeof properties.archName - 1);
  properties.memoryBytes = uint64_t{192} << 30;
  properties.ldsBytes = ldsBytesOf(chip);
  properties.waveLanes = 64;
  properties.mostThreads = 1024;
  std::ranges::fill(properties.largestBlock, 1024);
  std::ranges::copy(std::array{INT32_MAX, 65536, 65536}, properties.largestGrid);
  properties.clockKhz = 1000 * settings().clockMhz;
  properties.major = 9;
  properties.minor = chip == "gfx950" ? 5 : 4;
  properties.computeUnits = settings().computeUnits;
  properties.l2Bytes = 4 << 20;
  return properties;
}

static int attributeOf(int attribute, int device) {
  hip::DeviceProperties properties = propertiesOf(device);
  const std::map<int, int> known = {{5, properties.clockKhz},     {19, properties.l2Bytes},
                                    {56, properties.mostThreads}, {63, properties.computeUnits},
                                    {74, properties.ldsBytes},    {87, properties.waveLanes}};
  if (!known.contains(attribute))
    throw Refusal(Status::InvalidValue, "attribute ", attribute, " is not simulated");
  return known.at(attribute);
}

constexpr int hipVersion = 60300000;

// clang-format off
HIP_CALL(hipInit, (unsigned))
HIP_CALL(hipDriverGetVersion, (int *version), out(version) = hipVersion)
HIP_CALL(hipRuntimeGetVersion, (int *version), out(version) = hipVersion)
HIP_CALL(hipGetDeviceCount, (int *count), out(count) = 1)
HIP_CALL(hipGetDevice, (int *device), out(device) = 0)
HIP_CALL(hipSetDevice, (int device), requireDevice(device))
HIP_CALL(hipDeviceGet, (int *device, int number), requireDevice(number); out(device) = number)
HIP_CALL(hipDeviceSynchronize, (), finishAll())
HIP_CALL(hipGetDevicePropertiesR0600, (hip::DeviceProperties *properties, int device),
         out(properties) = propertiesOf(device))
HIP_CALL(hipDeviceGetAttribute, (int *value, int attribute, int device),
         out(value) = attributeOf(attribute, device))
HIP_CALL(hipDeviceGetName, (char *name, int size, int device),
         std::snprintf(&out(name), size, "%s", propertiesOf(device).name))
HIP_CALL(hipDeviceTotalMem, (size_t *bytes, int device), out(bytes) = propertiesOf(device).memoryBytes)
HIP_CALL(hipMemGetInfo, (size_t *free, size_t *total),
         out(total) = propertiesOf(0).memoryBytes; out(free) = *total - deviceBytesInUse())
// clang-format on

} // namespace lh::sim::amd
