#include "runtime/xe/Discovery.h"

#include "runtime/xe/XeDevice.h"
#include "runtime/xe/XeHardware.h"
#include "support/Host.h"

#include <link.h>

namespace lh::xe {
namespace {

constexpr std::string_view simulatorName = "lh Xe simulator";
constexpr const char *orSimulate = "'--device sim' checks the kernels without a card";
constexpr uint32_t versionBase = 0x01030000;
/// The first build with cl_intel_subgroup_2d_block_io.
constexpr uint32_t oldestBuild = 29735;
constexpr const char *driverNeeded =
    "Intel's compute runtime (libze-intel-gpu1), release 24.22 or later";

/// The files of Intel's driver and of its compiler, whose names hold their versions.
std::vector<std::string> loadedDriverFiles() {
  std::vector<std::string> names;
  dl_iterate_phdr(
      [](dl_phdr_info *loaded, size_t, void *into) {
        std::error_code ignored;
        std::string name = fs::weakly_canonical(loaded->dlpi_name, ignored).filename();
        if (name.starts_with("libze_intel_gpu") || name.starts_with("libigc"))
          static_cast<std::vector<std::string> *>(into)->push_back(name);
        return 0;
      },
      &names);
  return names;
}

/// The driver loads its compiler only at the first build.
Json compilerVersion() {
  Library compiler({"libigc.so.2", "libigc.so.1"});
  return compiler ? Json(fs::path(compiler.path).filename().string()) : Json();
}

/// Intel's driver adds its build, the 39122 of release 26.27.39122, to `versionBase`. It is 0 for a
/// driver that was compiled without one.
uint32_t buildOf(const ze_driver_properties_t &properties) {
  return properties.driverVersion - (properties.driverVersion >= versionBase ? versionBase : 0);
}

/// The driver's own text, which also names a hot fix. Empty if it has none.
std::string ownVersionOf(ze_driver_handle_t driver) {
  void *function = nullptr, *inner = nullptr;
  // The function belongs to the driver, and so does not know the loader's handles.
  auto *translate = reinterpret_cast<ze_result_t (*)(int, void *, void **)>(
      levelZero().library.find("zelLoaderTranslateHandle"));
  constexpr int driverHandle = 0;
  if (!translate || translate(driverHandle, driver, &inner) != ZE_RESULT_SUCCESS ||
      levelZero().zeDriverGetExtensionFunctionAddress(driver, "zeIntelGetDriverVersionString",
                                                      &function) != ZE_RESULT_SUCCESS ||
      !function)
    return "";
  std::array<char, 256> text = {};
  size_t size = text.size() - 1;
  reinterpret_cast<ze_result_t (*)(void *, char *, size_t *)>(function)(inner, text.data(), &size);
  return text.data();
}

std::string versionOf(ze_driver_handle_t driver, ze_api_version_t api, uint32_t build) {
  std::string own = ownVersionOf(driver);
  return own.empty() ? cat(ZE_MAJOR_VERSION(api), '.', ZE_MINOR_VERSION(api), '.', build) : own;
}

Adapter inspect(ze_driver_handle_t driver, ze_device_handle_t device, size_t index) {
  ze_api_version_t api;
  ZE(zeDriverGetApiVersion, driver, &api);
  ze_driver_properties_t driverProperties = {ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES};
  ZE(zeDriverGetProperties, driver, &driverProperties);
  // The structure's version sets the timer's unit. Whole nanoseconds lose 0.16% at 19.2 MHz.
  bool inHertz = api >= ZE_API_VERSION_1_2;
  ze_eu_count_ext_t engines = {ZE_STRUCTURE_TYPE_EU_COUNT_EXT};
  ze_device_properties_t properties = {.stype = inHertz ? ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2
                                                        : ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES,
                                       .pNext = &engines,
                                       .type = ZE_DEVICE_TYPE_GPU};
  ZE(zeDeviceGetProperties, device, &properties);

  Adapter adapter{driver, device};
  auto resolution = static_cast<double>(properties.timerResolution);
  adapter.msPerTick = inHertz ? 1e3 / resolution : resolution * 1e-6;
  adapter.timerBits = properties.kernelTimestampValidBits;
  // The GPUs with 16-lane engines are those with this DPAS and with 2D block access.
  constexpr uint32_t withoutMatrixEngines = 0x0BD4;
  adapter.capable = properties.type == ZE_DEVICE_TYPE_GPU && properties.vendorId == intelVendorId &&
                    properties.physicalEUSimdWidth >= 16 &&
                    properties.deviceId != withoutMatrixEngines;
  // The product is too large for a chip whose slices differ.
  adapter.engines =
      engines.numTotalEUs > 0
          ? engines.numTotalEUs
          : properties.numSlices * properties.numSubslicesPerSlice * properties.numEUsPerSubslice;
  adapter.ordinaryAllocationBytes = properties.maxMemAllocSize;

  DeviceInfo &info = adapter.info;
  info.name = properties.name;
  info.target = "xe";
  info.timer = "kernel timestamps";
  info.simulated = info.name == simulatorName;
  uint32_t build = buildOf(driverProperties);
  info.driver = info.simulated ? "xesim " LH_VERSION : versionOf(driver, api, build);
  if (driverProperties.driverVersion > versionBase && build < oldestBuild)
    adapter.driverObstacle = cat("its driver, ", info.driver,
                                 ", cannot build 2D block accesses; install ", driverNeeded);
  info.uuid = hexOf(properties.uuid.id);
  info.selector = cat("gpu:", index);
  info.pciId = properties.deviceId;
  info.sharesHostMemory = info.simulated || properties.flags & ZE_DEVICE_PROPERTY_FLAG_INTEGRATED;
  for (const auto &memory :
       queryAll(ze_device_memory_properties_t{ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES},
                [&](auto... list) { ZE(zeDeviceGetMemoryProperties, device, list...); }))
    info.memoryBytes = std::max(info.memoryBytes, memory.totalSize);
  for (const auto &cache :
       queryAll(ze_device_cache_properties_t{ZE_STRUCTURE_TYPE_DEVICE_CACHE_PROPERTIES},
                [&](auto... list) { ZE(zeDeviceGetCacheProperties, device, list...); }))
    info.cacheBytes = std::max<uint64_t>(info.cacheBytes, cache.cacheSize);
  info.maxAllocationBytes = properties.maxMemAllocSize;
  for (const auto &extension : queryAll(ze_driver_extension_properties_t{}, [&](auto... list) {
         ZE(zeDriverGetExtensionProperties, driver, list...);
       }))
    if (std::string_view(extension.name) == ZE_RELAXED_ALLOCATION_LIMITS_EXP_NAME)
      info.maxAllocationBytes = info.memoryBytes;
  info.details = {{"clock_mhz", properties.coreClockRate},
                  {"engines", adapter.engines},
                  {"loader", fs::path(levelZero().library.path).filename().string()},
                  {"driver_files", loadedDriverFiles()}};
  if (std::vector<std::string> settings = variablesStartingWith("IGC_"); !settings.empty())
    info.details["driver_environment"] = settings;
  return adapter;
}

/// Empty if there is no driver, or no driver finds a device.
std::vector<Adapter> findAdapters() {
  std::vector<Adapter> adapters;
  if (levelZero().zeInit(ZE_INIT_FLAG_GPU_ONLY) != ZE_RESULT_SUCCESS)
    return adapters;
  for (auto *driver :
       queryAll(ze_driver_handle_t{}, [](auto... list) { ZE(zeDriverGet, list...); }))
    for (auto *device :
         queryAll(ze_device_handle_t{}, [&](auto... list) { ZE(zeDeviceGet, driver, list...); }))
      adapters.push_back(inspect(driver, device, adapters.size()));
  return adapters;
}

[[noreturn]] void explainAbsence(const std::vector<Adapter> &adapters) {
  std::vector<std::string> others;
  for (const Card &card : findCards()) {
    if (card.family.empty()) {
      others.push_back(card.label());
      continue;
    }
    std::string cause = card.obstacle;
    if (cause.empty())
      cause = cat("no Level Zero driver has it; install ", driverNeeded, " and newer than the card",
                  card.warning.empty() ? "" : "; also " + card.warning);
    throw Error(ExitCode::Missing, cat(card.label(), " cannot be used: ", cause, ". ", orSimulate));
  }
  if (!adapters.empty())
    others.clear();
  for (const Adapter &adapter : adapters)
    others.push_back(adapter.info.name);
  throw NoSuchHardware(
      cat("this machine has no Xe GPU that can run these kernels",
          others.empty() ? "" : cat(" (", join(others), " lacks DPAS or 2D block access)"),
          "; they need an Arc B-series, Lunar Lake, Panther Lake or Max GPU, and its Level Zero "
          "driver (libze-intel-gpu1). ",
          orSimulate));
}

Adapter simulatorAdapter() {
  setenv("ZE_ENABLE_ALT_DRIVERS", simulatorPath().c_str(), 1);
  for (Adapter &adapter : findAdapters())
    if (adapter.info.simulated) {
      adapter.info.selector = "sim";
      return adapter;
    }
  throw Error(ExitCode::Missing,
              cat("the simulator did not load (", Library({simulatorPath()}).problem,
                  "); it comes with lh, so install or build that again"));
}

Adapter gpuAdapter(std::optional<size_t> index) {
  std::vector<Adapter> adapters;
  try {
    adapters = findAdapters();
  } catch (const Error &error) {
    throw Error(error.code, cat(error.what(), ". With it, ", orSimulate));
  }
  if (index && !adapters.empty()) {
    if (*index >= adapters.size())
      throw Error(ExitCode::Missing,
                  cat("there is no gpu:", *index, ": the drivers show ", adapters.size(),
                      " GPU(s), numbered from 0; 'lh devices' lists them"));
    if (!adapters[*index].capable)
      throw Error(ExitCode::Missing,
                  cat("gpu:", *index, ", ", adapters[*index].info.name,
                      ", lacks DPAS or 2D block access; 'lh devices' lists the others"));
    return adapters[*index];
  }
  auto best = std::ranges::max_element(adapters, {}, [](const Adapter &adapter) {
    return std::tuple(adapter.capable, adapter.driverObstacle.empty(), !adapter.info.simulated,
                      !adapter.info.sharesHostMemory, adapter.engines);
  });
  if (best == adapters.end() || !best->capable)
    explainAbsence(adapters);
  return *best;
}

} // namespace

std::unique_ptr<Device> open(const DeviceChoice &choice) {
  if (choice.kind == DeviceChoice::Kind::Cpu)
    throw Error(ExitCode::BadInput,
                "device 'cpu' cannot run Xe kernels; '--device sim' runs them on the simulator");
  Adapter adapter =
      choice.kind == DeviceChoice::Kind::Simulator ? simulatorAdapter() : gpuAdapter(choice.index);
  if (!adapter.driverObstacle.empty())
    throw Error(ExitCode::Missing, cat(adapter.info.name, " cannot be used: ",
                                       adapter.driverObstacle, ". ", orSimulate));
  adapter.info.details["driver_compiler"] = adapter.info.simulated ? Json() : compilerVersion();
  return createDevice(adapter);
}

Json listGpus() {
  Json gpus = Json::array();
  for (const Adapter &adapter : findAdapters()) {
    gpus.push_back(toJson(adapter.info));
    gpus.back()["usable"] = adapter.capable && adapter.driverObstacle.empty();
  }
  return gpus;
}

} // namespace lh::xe
