#pragma once

#include "sim/Findings.h"

#include <bit>

namespace lh::sim {

struct Grid {
  Size3 groups, groupSize, offset = {};

  uint32_t items() const { return groupSize[0] * groupSize[1] * groupSize[2]; }
  uint64_t groupCount() const { return uint64_t{groups[0]} * groups[1] * groups[2]; }
};

/// The place of the `number`th in a box of that size.
inline Size3 positionOf(uint64_t number, Size3 size) {
  return {uint32_t(number % size[0]), uint32_t(number / size[0] % size[1]),
          uint32_t(number / size[0] / size[1])};
}

/// For `for (int lane : LanesOf(mask))`.
struct LanesOf {
  uint64_t rest;

  LanesOf begin() const { return *this; }
  static LanesOf end() { return {0}; }
  int operator*() const { return std::countr_zero(rest); }
  void operator++() { rest &= rest - 1; }
  bool operator==(const LanesOf &) const = default;
};

} // namespace lh::sim
