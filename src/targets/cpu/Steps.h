// The steps on one product that a schedule places by itself, as transform ops.
#pragma once

#include "targets/cpu/Passes.h"

namespace lh::cpu {

/// Puts loops over register tiles around new products, in place of those on the whole tile. `op` is
/// an scf.forall, or a product in one. With `alongK` a new product takes a whole K step, as dot
/// products of rows; no other step then applies.
LogicalResult tileForRegisters(Operation *op, ArrayRef<int64_t> tile, bool alongK);

// The others take that new product.

struct Prefetches {
  /// The next rows of a, the next K step of b, and the tile's own output.
  bool a = false, b = false, out = false;
  /// The row of b that is so many steps ahead; 0 for none.
  int64_t ahead = 0;
};
LogicalResult prefetchAround(vector::ContractionOp product, const Prefetches &wanted);

/// `operand` is "a" or "b", and `lanes` are the sums in a register.
LogicalResult packOperand(vector::ContractionOp product, StringRef operand, int64_t lanes);
/// Packs both operands, as words of `size` neighbours along K.
LogicalResult packGroups(vector::ContractionOp product, int64_t size, int64_t lanes, bool byAmx);

void registerAliases();
void registerTransformOps(DialectRegistry &registry);

} // namespace lh::cpu
