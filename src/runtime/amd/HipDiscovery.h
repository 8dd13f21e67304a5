#pragma once

#include "runtime/Pci.h"
#include "runtime/amd/HipLauncher.h"

namespace lh::amd {

/// A card with a gfx942 or gfx950, as the kernel shows it.
struct Card {
  PciGpu pci;
  std::string label;
  /// What keeps this user from running on it; empty if nothing is known to.
  std::string obstacle;
};
std::vector<Card> findCards();

/// Empty if the runtime finds no GPU.
std::vector<Adapter> findAdapters(const Hip &runtime);

/// Without an index, the largest. Throws `NoSuchHardware` if the machine has no such card at all,
/// and else `Error` if the kernels cannot run on it.
Adapter chooseGpu(std::optional<size_t> index);

} // namespace lh::amd
