// The plainest way to run any function of upstream's dialects on the host.
#pragma once

#include "passes/Ir.h"

namespace lh::cpu {

std::unique_ptr<Pass> createBufferizeProgram();

/// A vector as large as a tile would be unrolled into more code than LLVM can compile. This makes
/// tensors of all the function's vectors, if it has such a one. It fails on an op that it lacks.
LogicalResult turnTilesIntoTensors(func::FuncOp function);

} // namespace lh::cpu
