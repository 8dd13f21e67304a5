// The driver, its devices and their properties.

#include "sim/Commands.h"
#include "sim/xe/Module.h"
#include "sim/xe/driver/Calls.h"

#include <cstring>

namespace lh::sim::xe {
namespace {

void initDriver(ze_init_flags_t) {}

void driverGet(uint32_t *count, ze_driver_handle_t *drivers) {
  answerList(count, drivers, 1, [](auto &driver, uint32_t) {
    driver = reinterpret_cast<ze_driver_handle_t>(&driverMutex());
  });
}

void driverGetApiVersion(ze_driver_handle_t, ze_api_version_t *version) {
  *version = settings().apiVersion;
}

void driverGetProperties(ze_driver_handle_t, ze_driver_properties_t *properties) {
  *properties = {properties->stype, properties->pNext, {}, settings().driverVersion};
}

void driverGetExtensions(ze_driver_handle_t, uint32_t *count,
                         ze_driver_extension_properties_t *extensions) {
  static constexpr ze_driver_extension_properties_t all[] = {
      {ZE_GLOBAL_OFFSET_EXP_NAME, ZE_GLOBAL_OFFSET_EXP_VERSION_1_0},
      {ZE_RELAXED_ALLOCATION_LIMITS_EXP_NAME, ZE_RELAXED_ALLOCATION_LIMITS_EXP_VERSION_1_0}};
  answerList(count, extensions, 1 + settings().relaxedAllocations,
             [](auto &extension, uint32_t i) { extension = all[i]; });
}

void deviceGet(ze_driver_handle_t, uint32_t *count, ze_device_handle_t *devices) {
  answerList(count, devices, settings().devices.size(), [](auto &device, uint32_t i) {
    device =
        reinterpret_cast<ze_device_handle_t>(const_cast<DeviceSettings *>(&settings().devices[i]));
  });
}

void deviceGetProperties(ze_device_handle_t handle, ze_device_properties_t *properties) {
  const DeviceSettings &device = deviceOf(handle);
  bool inHertz = properties->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2 &&
                 settings().apiVersion >= ZE_API_VERSION_1_2;
  *properties = {.stype = properties->stype,
                 .pNext = properties->pNext,
                 .type = ZE_DEVICE_TYPE_GPU,
                 .vendorId = 0x8086,
                 .deviceId = device.pciId,
                 .flags = device.integrated ? ZE_DEVICE_PROPERTY_FLAG_INTEGRATED : 0U,
                 .coreClockRate = device.clockMhz,
                 .maxMemAllocSize = device.maxAllocationBytes,
                 .numThreadsPerEU = 8,
                 .physicalEUSimdWidth = device.simdWidth,
                 .numEUsPerSubslice = 8,
                 .numSubslicesPerSlice = device.xeCores,
                 .numSlices = 1,
                 .timerResolution = inHertz ? settings().ticksPerSecond
                                            : 1'000'000'000 / settings().ticksPerSecond,
                 .timestampValidBits = 64,
                 .kernelTimestampValidBits = settings().timerBits};
  std::memcpy(properties->uuid.id, &device.pciId, sizeof device.pciId);
  std::snprintf(properties->name, sizeof properties->name, "%s", device.name.c_str());
}

void deviceGetMemory(ze_device_handle_t device, uint32_t *count,
                     ze_device_memory_properties_t *memories) {
  answerList(count, memories, 1, [&](auto &memory, uint32_t) {
    memory = {memory.stype, memory.pNext, 0, 0, 0, deviceOf(device).memoryBytes, "host"};
  });
}

void deviceGetCaches(ze_device_handle_t device, uint32_t *count,
                     ze_device_cache_properties_t *caches) {
  answerList(count, caches, 1, [&](auto &cache, uint32_t) {
    cache = {cache.stype, cache.pNext, 0, deviceOf(device).cacheBytes};
  });
}

void deviceGetQueueGroups(ze_device_handle_t, uint32_t *count,
                          ze_command_queue_group_properties_t *groups) {
  answerList(count, groups, 2, [](auto &group, uint32_t ordinal) {
    uint32_t compute =
        ordinal == settings().computeOrdinal ? ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE : 0;
    group = {group.stype, group.pNext, ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY | compute, 128, 1};
  });
}

void contextCreate(ze_driver_handle_t, const ze_context_desc_t *, ze_context_handle_t *context) {
  create(context, std::make_shared<Context>());
}

void contextCreateEx(ze_driver_handle_t driver, const ze_context_desc_t *desc, uint32_t,
                     ze_device_handle_t *, ze_context_handle_t *context) {
  contextCreate(driver, desc, context);
}

/// Loaders from version 1.10 of the interface on have this call, after `zeInit` in their table.
ze_result_t initDrivers(uint32_t *count, ze_driver_handle_t *drivers, void *) {
  return guard("zeInitDrivers", [&] { driverGet(count, drivers); });
}

void deviceGetSubDevices(ze_device_handle_t, uint32_t *count, ze_device_handle_t *) { *count = 0; }

void deviceGetCompute(ze_device_handle_t, ze_device_compute_properties_t *properties) {
  *properties = {.stype = properties->stype,
                 .pNext = properties->pNext,
                 .maxTotalGroupSize = 1024,
                 .maxGroupSizeX = 1024,
                 .maxGroupSizeY = 1024,
                 .maxGroupSizeZ = 1024,
                 .maxGroupCountX = UINT32_MAX,
                 .maxGroupCountY = UINT32_MAX,
                 .maxGroupCountZ = UINT32_MAX,
                 .maxSharedLocalMemory = mostLocalBytes,
                 .numSubGroupSizes = 2,
                 .subGroupSizes = {narrowLanes, mostLanes}};
}

void deviceGetModule(ze_device_handle_t, ze_device_module_properties_t *properties) {
  constexpr ze_device_fp_flags_t floats =
      ZE_DEVICE_FP_FLAG_DENORM | ZE_DEVICE_FP_FLAG_INF_NAN | ZE_DEVICE_FP_FLAG_ROUND_TO_NEAREST |
      ZE_DEVICE_FP_FLAG_ROUND_TO_ZERO | ZE_DEVICE_FP_FLAG_ROUND_TO_INF | ZE_DEVICE_FP_FLAG_FMA;
  *properties = {.stype = properties->stype,
                 .pNext = properties->pNext,
                 .spirvVersionSupported = ZE_MAKE_VERSION(1, 6),
                 .flags = ZE_DEVICE_MODULE_FLAG_FP16 | ZE_DEVICE_MODULE_FLAG_FP64 |
                          ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS | ZE_DEVICE_MODULE_FLAG_DP4A,
                 .fp16flags = floats,
                 .fp32flags = floats,
                 .fp64flags = floats,
                 .maxArgumentsSize = 2048,
                 .printfBufferSize = 4 << 20};
}

void deviceGetAccess(ze_device_handle_t, ze_device_memory_access_properties_t *properties) {
  constexpr ze_memory_access_cap_flags_t both =
      ZE_MEMORY_ACCESS_CAP_FLAG_RW | ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC;
  *properties = {properties->stype, properties->pNext, both, both, both, 0, 0};
}

void deviceGetImages(ze_device_handle_t, ze_device_image_properties_t *properties) {
  *properties = {properties->stype, properties->pNext};
}

void deviceCanAccessPeer(ze_device_handle_t device, ze_device_handle_t peer, ze_bool_t *can) {
  *can = device == peer;
}

void deviceGetTimestamps(ze_device_handle_t, uint64_t *host, uint64_t *device) {
  *host = *device = settings().firstTick + deviceTicks();
}

} // namespace

// clang-format off
TABLE(Global, global,
      ENTRY(, Init, initDriver);
      setNewerEntry(table, version, ZE_MAKE_VERSION(1, 10), 1, initDrivers))
TABLE(Driver, driver,
      ENTRY(Driver, Get, driverGet);
      ENTRY(Driver, GetApiVersion, driverGetApiVersion);
      ENTRY(Driver, GetProperties, driverGetProperties);
      ENTRY(Driver, GetExtensionProperties, driverGetExtensions))
TABLE(Device, device,
      ENTRY(Device, Get, deviceGet);
      ENTRY(Device, GetSubDevices, deviceGetSubDevices);
      ENTRY(Device, GetProperties, deviceGetProperties);
      ENTRY(Device, GetComputeProperties, deviceGetCompute);
      ENTRY(Device, GetModuleProperties, deviceGetModule);
      ENTRY(Device, GetMemoryProperties, deviceGetMemory);
      ENTRY(Device, GetMemoryAccessProperties, deviceGetAccess);
      ENTRY(Device, GetCacheProperties, deviceGetCaches);
      ENTRY(Device, GetImageProperties, deviceGetImages);
      ENTRY(Device, GetCommandQueueGroupProperties, deviceGetQueueGroups);
      ENTRY(Device, CanAccessPeer, deviceCanAccessPeer);
      ENTRY(Device, GetStatus, accept);
      ENTRY(Device, GetGlobalTimestamps, deviceGetTimestamps))
TABLE(Context, context,
      ENTRY(Context, Create, contextCreate);
      ENTRY(Context, CreateEx, contextCreateEx);
      ENTRY(Context, Destroy, destroy<Context>);
      ENTRY(Context, GetStatus, accept);
      ENTRY(Context, MakeMemoryResident, accept);
      ENTRY(Context, EvictMemory, accept))
// clang-format on

} // namespace lh::sim::xe
