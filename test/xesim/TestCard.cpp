// The simulator with a made-up clock, posing as a card, so that tests can reach the timing and
// error paths. It is never installed. LH_TEST_CARD holds a JSON object; its keys are those below,
// and one named after the library's file holds settings for that copy alone.

#include "sim/xe/driver/Settings.h"
#include "support/Json.h"

#include <csignal>
#include <dlfcn.h>
#include <unistd.h>

namespace lh::sim::xe {

static DeviceSettings deviceFrom(const Json &json) {
  DeviceSettings device;
  return {json.value("name", "Test card"),
          json.value("pci_id", 0xE20BU),
          json.value("integrated", false),
          json.value("simd_width", device.simdWidth),
          json.value("xe_cores", device.xeCores),
          json.value("memory_bytes", device.memoryBytes),
          json.value("max_allocation_bytes", device.maxAllocationBytes),
          json.value("cache_bytes", uint64_t{1} << 16)};
}

/// {call, nth, how}: from that call of this process on, the device is "lost", or the call "hangs"
/// or "aborts". With `once`, a file's name, only the first process to get there fails.
static auto failureFrom(const Json &json) {
  return [json, calls = 0, lost = false](const char *call) mutable {
    if (member(json, "call") == call && ++calls == json.value("nth", 1) &&
        (!json.contains("once") || fs::create_directory(json["once"].get<std::string>()))) {
      lost = true;
      if (json["how"] == "aborts")
        std::raise(SIGABRT);
      while (json["how"] == "hangs")
        pause();
    }
    return lost ? ZE_RESULT_ERROR_DEVICE_LOST : ZE_RESULT_SUCCESS;
  };
}

static Settings read() {
  Json json = Json::parse(environment("LH_TEST_CARD", "{}"));
  if (Dl_info self; dladdr(reinterpret_cast<void *>(&read), &self))
    json.update(json.value(fs::path(self.dli_fname).filename().string(), Json::object()));

  Settings result;
  result.devices.clear();
  for (const Json &device : json.value("devices", Json::array({Json::object()})))
    result.devices.push_back(deviceFrom(device));
  result.apiVersion = static_cast<ze_api_version_t>(ZE_MAKE_VERSION(1, json.value("api_minor", 3)));
  result.driverVersion = json.value("driver_version", 0x01030000U);
  result.relaxedAllocations = json.value("relaxed_allocations", true);
  // So that a host which takes the first queue group for granted fails.
  result.computeOrdinal = 1;
  result.timerBits = json.value("timer_bits", result.timerBits);
  result.ticksPerSecond = json.value("ticks_per_second", uint64_t{20'000'000});
  result.firstTick = json.value("first_tick", result.firstTick);
  result.ticksOfLaunch = [base = json.value("launch_ms", 5.0),
                          perThread = json.value("ms_per_thread", 0.0),
                          rate = static_cast<double>(result.ticksPerSecond)](uint32_t threads) {
    return static_cast<uint64_t>(std::llround((base + perThread * threads) * 1e-3 * rate));
  };
  result.intercept = failureFrom(member(json, "fail"));
  return result;
}

const Settings &settings() {
  static const Settings given = read();
  return given;
}

} // namespace lh::sim::xe
