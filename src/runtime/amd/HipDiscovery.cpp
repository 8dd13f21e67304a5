#include "runtime/amd/HipDiscovery.h"

#include <cstring>
#include <iomanip>
#include <unistd.h>

namespace lh::amd {
namespace {

constexpr int64_t amdVendorId = 0x1002;
constexpr const char *simulatorHint = "'--device sim' checks the kernels without a card";

std::vector<PciGpu> findAmdGpus() {
  constexpr int64_t acceleratorClass = 0x12;
  std::vector<PciGpu> gpus = findPciGpus(amdVendorId);
  std::ranges::move(findPciGpus(amdVendorId, systemRoot(), acceleratorClass),
                    std::back_inserter(gpus));
  return gpus;
}

/// Empty for any other chip.
std::string chipOfCard(int64_t deviceId) {
  static const std::map<int64_t, std::string> byRun = {{0x74A0, "gfx942"}, {0x75A0, "gfx950"}};
  int64_t first = deviceId & ~0x1F;
  return byRun.contains(first) ? byRun.at(first) : "";
}

std::string obstacleTo(const PciGpu &gpu) {
  if (gpu.module != "amdgpu")
    return "the kernel module amdgpu is not bound to it; install AMD's driver";
  for (const fs::path &node : {systemRoot() / "dev/kfd", gpu.renderNode})
    if (!node.empty() && access(node.c_str(), R_OK | W_OK) != 0)
      return cat(node.string(), " cannot be opened (", std::strerror(errno),
                 "); join the group 'render', and in a container pass on /dev/kfd and /dev/dri");
  return "";
}

Adapter inspect(const Hip &runtime, int number) {
  hip::DeviceProperties properties = {};
  int version = 0;
  HIP(runtime, hipGetDevicePropertiesR0600, &properties, number);
  HIP(runtime, hipRuntimeGetVersion, &version);
  std::string archName = properties.archName;
  Adapter adapter{runtime, number, archName.substr(0, archName.find(':'))};
  DeviceInfo &info = adapter.info;
  info.name = properties.name[0] ? properties.name : "AMD " + adapter.chip;
  info.target = "amd";
  info.simulated = info.name == hip::simulatorName;
  info.timer = "HIP events around a graph";
  info.driver = info.simulated ? "amdsim " LH_VERSION
                               : cat(fs::path(runtime.library.path).filename().string(), ", HIP ",
                                     version / 10'000'000, '.', version / 100'000 % 100);
  info.uuid = hexOf(properties.uuid);
  info.selector = cat("gpu:", number);
  std::string slot = cat(std::hex, std::setfill('0'), std::setw(4), properties.pciDomain, ':',
                         std::setw(2), properties.pciBus, ':', std::setw(2), properties.pciDevice);
  for (const PciGpu &gpu : findAmdGpus())
    if (!info.simulated && gpu.address.starts_with(slot))
      info.pciId = gpu.deviceId;
  info.memoryBytes = info.maxAllocationBytes = properties.memoryBytes;
  info.sharesHostMemory = info.simulated || properties.isIntegrated;
  // HIP tells only of one chiplet's L2. Behind all of them lies the Infinity Cache, and a cold
  // measurement must push that out too.
  constexpr uint64_t infinityCacheBytes = 256 << 20;
  info.cacheBytes = adapter.capable() ? infinityCacheBytes : properties.l2Bytes;
  info.details = {{"clock_mhz", properties.clockKhz / 1000},
                  {"compute_units", properties.computeUnits},
                  {"chip", archName}};
  return adapter;
}

[[noreturn]] void explainAbsence(const std::string &cause) {
  for (const Card &card : findCards())
    throw Error(ExitCode::Missing,
                cat(card.label, " cannot be used: ", card.obstacle.empty() ? cause : card.obstacle,
                    ". ", simulatorHint));
  throw NoSuchHardware(cat("this machine has no AMD GPU that can run these kernels; they need an "
                           "Instinct MI300 or MI350 series card, and ROCm 6 or later. ",
                           simulatorHint));
}

} // namespace

std::vector<Card> findCards() {
  std::vector<Card> cards;
  for (const PciGpu &gpu : findAmdGpus())
    if (std::string chip = chipOfCard(gpu.deviceId); !chip.empty())
      cards.push_back({gpu, cat("the AMD ", chip, " card at ", gpu.address), obstacleTo(gpu)});
  return cards;
}

std::vector<Adapter> findAdapters(const Hip &runtime) {
  int count = 0;
  if (hip::Status status = runtime.hipGetDeviceCount(&count); status != hip::Status::Success)
    count = 0;
  std::vector<Adapter> adapters;
  adapters.reserve(count);
  for (int number = 0; number < count; ++number)
    adapters.push_back(inspect(runtime, number));
  return adapters;
}

Adapter chooseGpu(std::optional<size_t> index) {
  std::vector<Adapter> adapters;
  try {
    adapters = findAdapters(systemRuntime());
  } catch (const Error &error) {
    explainAbsence(error.what());
  }
  if (index && !adapters.empty()) {
    if (*index >= adapters.size())
      throw Error(ExitCode::Missing,
                  cat("there is no gpu:", *index, ": HIP shows ", adapters.size(),
                      " GPU(s), numbered from 0; 'lh devices' lists them"));
    if (!adapters[*index].capable())
      throw Error(ExitCode::Missing,
                  cat("gpu:", *index, ", ", adapters[*index].info.name, ", is a ",
                      adapters[*index].chip, ", and these kernels need a gfx942 or gfx950"));
    return adapters[*index];
  }
  auto best = std::ranges::max_element(adapters, {}, [](const Adapter &each) {
    return std::pair(each.capable(), each.info.details["compute_units"].get<int>());
  });
  if (best == adapters.end() || !best->capable())
    explainAbsence("HIP does not show it; ROCm must be newer than the card, and 'rocminfo' may "
                   "say more");
  return *best;
}

} // namespace lh::amd
