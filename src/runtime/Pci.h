#pragma once

#include "support/Files.h"

#include <vector>

namespace lh {

/// A display or compute device as the kernel shows it, with or without a driver.
struct PciGpu {
  std::string address;
  int64_t deviceId = 0;
  /// The kernel module bound to it, if any.
  std::string module;
  /// Under /dev/dri; empty if the kernel has made none.
  fs::path renderNode;
  uint64_t largestBarBytes = 0;
};

/// "/", or $LH_SYSTEM_ROOT: where sys/ and dev/ are looked for.
fs::path systemRoot();

constexpr int64_t displayClass = 0x03;
std::vector<PciGpu> findPciGpus(int64_t vendorId, const fs::path &root = systemRoot(),
                                int64_t deviceClass = displayClass);

} // namespace lh
