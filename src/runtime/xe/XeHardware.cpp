#include "runtime/xe/XeHardware.h"

#include "support/Text.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

namespace lh::xe {
namespace {

struct Family {
  int64_t firstId, lastId;
  const char *name;
  bool discrete;
  const char *kernel;
};

constexpr const char *pvcKernel = "Intel's out-of-tree i915 for data centre GPUs";
constexpr const char *latestKernel = "a Linux that is newer than the GPU";

/// After the list of devices in Intel's compute runtime. 0x0BD4 is a Ponte Vecchio without matrix
/// engines.
constexpr Family families[] = {{0xE200, 0xE2FF, "Battlemage", true, "Linux 6.12 or later"},
                               {0x6420, 0x64BF, "Lunar Lake", false, "Linux 6.12 or later"},
                               {0xB080, 0xB0BF, "Panther Lake", false, "Linux 6.17 or later"},
                               {0xFD80, 0xFD81, "Wildcat Lake", false, latestKernel},
                               {0xD740, 0xD75F, "Nova Lake", false, latestKernel},
                               {0x674C, 0x6750, "Crescent Island", true, latestKernel},
                               {0x0B69, 0x0B6E, "Ponte Vecchio", true, pvcKernel},
                               {0x0BD0, 0x0BD0, "Ponte Vecchio", true, pvcKernel},
                               {0x0BD5, 0x0BDB, "Ponte Vecchio", true, pvcKernel}};

std::string obstacleOf(const PciGpu &gpu, const Family &family) {
  if (gpu.module.empty())
    return cat("no kernel module is bound to it; it needs ", family.kernel, ", with its firmware");
  if (gpu.module != "xe" && gpu.module != "i915")
    return cat("it is bound to the kernel module ", gpu.module,
               "; unbind it, so that xe or i915 can take it");
  struct stat node = {};
  if (gpu.renderNode.empty() || stat(gpu.renderNode.c_str(), &node) != 0)
    return "it has no render node under /dev/dri; in a container, pass it in with --device "
           "/dev/dri";
  if (faccessat(AT_FDCWD, gpu.renderNode.c_str(), R_OK | W_OK, AT_EACCESS) == 0)
    return "";
  const group *owner = node.st_gid ? getgrgid(node.st_gid) : nullptr;
  return cat("you have no permission for ", gpu.renderNode.string(), "; run 'sudo usermod -aG ",
             owner ? owner->gr_name : "render", " $USER' and log in again");
}

} // namespace

std::string Card::label() const {
  return cat("the ", family.empty() ? "Intel" : family, " GPU 0x", std::hex, pci.deviceId, " at ",
             pci.address);
}

std::vector<Card> findCards(const fs::path &root) {
  constexpr uint64_t smallBarBytes = 256 << 20;
  std::vector<Card> cards;
  for (const PciGpu &gpu : findPciGpus(intelVendorId, root)) {
    Card &card = cards.emplace_back(Card{gpu});
    for (const Family &family : families) {
      if (gpu.deviceId < family.firstId || gpu.deviceId > family.lastId)
        continue;
      card.family = family.name;
      card.obstacle = obstacleOf(gpu, family);
      if (family.discrete && gpu.largestBarBytes > 0 && gpu.largestBarBytes <= smallBarBytes)
        card.warning =
            cat("its PCI BAR is small, ", gpu.largestBarBytes >> 20,
                " MiB, which Intel's compute driver may "
                "refuse; turn on Resizable BAR and Above 4G Decoding in the firmware settings");
    }
  }
  return cards;
}

} // namespace lh::xe
