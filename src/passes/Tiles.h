#pragma once

// Tiles are read and written whole, with transfers that may pass the edge of the matrix: there a
// read gives zero and a write is dropped, as in the hardware's block accesses.

#include "passes/Sizes.h"

namespace lh {

struct Position {
  Value whole;
  SmallVector<Value> indices;
};

/// Looks through tensor and memref slices, to the same element of the whole.
Position resolveSlices(ImplicitLocOpBuilder &b, Value base, ValueRange indices);

/// The tile spans the last dimensions.
Value readTile(ImplicitLocOpBuilder &b, const Position &from, ArrayRef<int64_t> shape);
vector::TransferWriteOp writeTile(ImplicitLocOpBuilder &b, Value tile, const Position &to);

/// A loop over workgroups, from 0. It is mapped, so that it stays even with a single trip.
scf::ForallOp createWorkgroups(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> ends,
                               ArrayRef<OpFoldResult> steps);

/// Scratch before `user`, with rows padded to whole cache lines.
Value allocatePadded(Operation *user, SmallVector<OpFoldResult> shape, Type element);

} // namespace lh
