#pragma once

#include "sim/Races.h"

#include <algorithm>
#include <vector>

namespace lh::sim {

/// The hull of some addresses.
struct Range {
  uint64_t first = UINT64_MAX, end = 0;

  void add(Range other) {
    first = std::min(first, other.first);
    end = std::max(end, other.end);
  }
  bool holds(uint64_t address) const { return address >= first && address < end; }
};

/// What a command has done to one buffer.
struct Footprint {
  uint64_t base = 0;
  Range read, written;
  /// Tells which addresses within the hulls were used. Without it, all count.
  std::shared_ptr<Shadow> shadow;
};

/// An address that one of two commands writes and the other uses.
std::optional<uint64_t> conflictOf(const std::vector<Footprint> &first,
                                   const std::vector<Footprint> &second);

} // namespace lh::sim
