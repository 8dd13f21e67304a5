// The steps from a payload as it was written to one block of few linalg.generic ops on tensors,
// between which there are only reshapes. They are listed in the order in which they run.
#pragma once

#include "payload/Source.h"

#include <mlir/Dialect/Linalg/IR/Linalg.h>

namespace lh::payload {

/// Unrolls loops over tensors or memrefs, and takes both sides of such a branch.
void flattenControlFlow(func::FuncOp function);

/// Makes tensors of memrefs and scalars among the arguments and results. A memref argument that is
/// written becomes a further result.
void convertToTensors(func::FuncOp function);

/// Spells every op that makes a tensor as a linalg.generic, slices and padding included.
void spellAsGenerics(func::FuncOp function);
/// The same, and drops the loops of a single trip and whatever else is needless.
void convertToGenerics(func::FuncOp function);

/// Keeps narrow sums in 32 bits, and adds what a sum starts from after it.
void normalizeSums(func::FuncOp function);

/// Moves the reshapes out from between generics, by giving those more loops. `fuse` does so too.
void moveReshapes(func::FuncOp function);

/// Lets products take their operands as they are stored, before any transposing or widening.
void fuseIntoProducts(func::FuncOp function);

/// Makes plain products, on views, of convolutions and of quantized and grouped products.
void exposeOperands(func::FuncOp function);

/// Lays products out as matrices, and fuses elementwise ops into their neighbours, through
/// reshapes.
void fuse(func::FuncOp function);

/// Makes the ops that are wanted compute their elementwise inputs themselves, even where others
/// read those too.
void recomputeIn(func::FuncOp function, bool (*isWanted)(linalg::GenericOp));

/// Gives a reduction with few results and many terms a first step with more results.
void splitLongReductions(func::FuncOp function);

} // namespace lh::payload
