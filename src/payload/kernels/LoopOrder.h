// The loops of a kernel that is no contraction, and which of them neighbouring lanes run along.
#pragma once

#include "payload/kernels/Groups.h"

namespace lh::payload {

struct LoopOrder {
  LoopOrder(const Group &group, Shapes &shapes);

  /// The group's dimensions that each loop runs through, as one. The loops of the rows come first,
  /// and then the reduced ones. The last of each kind is the one that is best vectorised.
  SmallVector<SmallVector<unsigned>> loops;
  SmallVector<Shapes::Size> sizes;
  size_t rowLoops = 0;

  /// What a schedule needs to choose its parameters; docs/reference/schedules.md lists the keys.
  Json traits;
};

} // namespace lh::payload
