#pragma once

// The banks of an AMD compute unit's LDS, for the compiler's figures and the simulator's counters.

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace lh {

struct LdsAccess {
  /// In bytes, for each of a wave's lanes.
  std::span<const uint32_t, 64> addresses;
  uint64_t activeLanes;
  uint32_t bytes;
  bool writes;
};

/// The cycles that an access loses. A wave's lanes are served in groups, and a bank gives a group
/// one word of 4 bytes in a cycle. Reads have 32 `banks` on gfx942 and 64 on gfx950; writes
/// have 32.
inline uint32_t bankConflictsOf(const LdsAccess &access, uint32_t banks) {
  if (access.writes)
    banks = 32;
  uint32_t words = (access.bytes + 3) / 4;
  auto groupOf = [&](uint32_t lane) {
    if (access.writes || words != 4)
      return lane / (banks / std::min(words, 4U));
    // Reads of 16 bytes put together runs of four lanes that are not neighbours.
    constexpr std::array<uint32_t, 8> of32 = {0, 1, 2, 3, 1, 0, 3, 2};
    constexpr std::array<uint32_t, 8> of64 = {0, 1, 1, 0, 1, 0, 0, 1};
    return (banks == 32 ? of32 : of64)[lane / 4 % 8] + lane / 32 * 4;
  };
  std::array<std::vector<uint32_t>, 8> groups;
  for (uint32_t lane = 0; lane < 64; ++lane)
    for (uint32_t word = 0; word < words && (access.activeLanes >> lane & 1); ++word)
      groups[groupOf(lane)].push_back(access.addresses[lane] / 4 + word);
  uint32_t lost = 0;
  for (std::vector<uint32_t> &group : groups) {
    std::ranges::sort(group);
    group.erase(std::unique(group.begin(), group.end()), group.end());
    std::array<uint32_t, 64> cycles = {};
    for (uint32_t word : group)
      ++cycles[word % banks];
    lost += std::max(std::ranges::max(cycles), 1U) - 1;
  }
  return lost;
}

} // namespace lh
