#include "runtime/Pci.h"

#include "support/Text.h"

#include <algorithm>
#include <fstream>

namespace lh {

fs::path systemRoot() { return environment("LH_SYSTEM_ROOT", "/"); }

static int64_t readHex(const fs::path &path) {
  int64_t value = 0;
  std::ifstream(path) >> std::hex >> value;
  return value;
}

static uint64_t largestBar(const fs::path &resources) {
  constexpr int bars = 6; // the lines after these are the ROM and the virtual functions
  std::ifstream lines(resources);
  uint64_t largest = 0, start, end, flags;
  for (int i = 0; i < bars && lines >> std::hex >> start >> end >> flags; ++i)
    largest = std::max(largest, end > start ? end - start + 1 : 0);
  return largest;
}

std::vector<PciGpu> findPciGpus(int64_t vendorId, const fs::path &root, int64_t deviceClass) {
  std::vector<PciGpu> gpus;
  std::error_code ignored;
  for (const fs::path &device : fs::directory_iterator(root / "sys/bus/pci/devices", ignored)) {
    if (readHex(device / "vendor") != vendorId || readHex(device / "class") >> 16 != deviceClass)
      continue;
    PciGpu &gpu = gpus.emplace_back();
    gpu.address = device.filename();
    gpu.deviceId = readHex(device / "device");
    gpu.module = fs::read_symlink(device / "driver", ignored).filename();
    gpu.largestBarBytes = largestBar(device / "resource");
    for (const fs::path &node : fs::directory_iterator(device / "drm", ignored))
      if (node.filename().string().starts_with("renderD"))
        gpu.renderNode = root / "dev/dri" / node.filename();
  }
  std::ranges::sort(gpus, {}, &PciGpu::address);
  return gpus;
}

} // namespace lh
