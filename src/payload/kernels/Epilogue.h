// The elementwise op after a product, as the schedules for contractions take it.
#pragma once

#include "payload/kernels/Groups.h"

namespace lh::payload {

/// The sizes among batch, m and n that an operand changes along, outermost first. `map` is in the
/// product's loops. Nothing unless it has all loops of each such size, in their order.
std::optional<std::vector<const char *>> sizesSpannedBy(const Product &product, AffineMap map);

/// Whether whole tiles of it can be computed, with any values in what lies past an edge.
bool fitsAsEpilogue(const Product &product, const Group::Member &consumer);

/// No target computes in fewer than 32 bits, so narrower floats are widened, and rounded again.
void widenNarrowFloats(Block &body);

/// In the words of a workload's `post_ops` where they fit, else by the ops' own names. The first
/// input is the sum.
std::vector<std::string> postOpsOf(GenericOp epilogue);

} // namespace lh::payload
