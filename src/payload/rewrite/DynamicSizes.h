#pragma once

#include "payload/Shapes.h"

namespace lh::payload {

/// `size == 1 ? 0 : index`, with which a generic reads a dimension that may be broadcast.
struct BroadcastTest {
  arith::SelectOp choice;
  Value size;
  linalg::IndexOp index;
};

SmallVector<BroadcastTest> broadcastTestsOf(linalg::GenericOp op);

/// An exporter that does not know a size writes a reshape with a computed shape, and a broadcast
/// that asks whether the size is 1. This writes both as it would have for static sizes.
void simplifyDynamicViews(func::FuncOp function, Shapes &shapes);

} // namespace lh::payload
