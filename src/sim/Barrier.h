#pragma once

#include "sim/Races.h"

namespace lh::sim {

/// Where subgroups of one workgroup meet. They take turns on one thread, so nothing is locked.
class Barrier {
public:
  /// Returns the ticket to wait with. The barrier opens when `expected` subgroups have arrived.
  uint64_t arrive(Observer &observer, Fences fences, uint32_t expected) {
    observer.tick(fences);
    gathered.merge(observer.clocks);
    for (Space space : {Local, Global})
      acquired[space] |= observer.acquired[space];
    uint64_t ticket = openings + 1;
    if (++arrived >= expected) {
      released = gathered;
      arrived = 0;
      ++openings;
    }
    return ticket;
  }

  /// False while the subgroup must still wait.
  bool pass(Observer &observer, uint64_t ticket) const {
    if (openings < ticket)
      return false;
    observer.clocks.merge(released);
    for (Space space : {Local, Global})
      observer.acquired[space] |= acquired[space];
    return true;
  }

  /// Since it last opened.
  uint32_t arrived = 0;

private:
  uint64_t openings = 0;
  Clocks gathered, released;
  Fences acquired = {};
};

} // namespace lh::sim
