// The last step for a kernel of loops, which each target finishes with its own builtins.
#pragma once

#include "passes/Ir.h"

namespace lh::loops {

struct Memories {
  unsigned globalSpace, workgroupSpace;
  /// Whether buffers start on a multiple of 64 bytes.
  bool aligned;
};

/// Puts in the kernel's place an llvm.func that takes pointers, and then arguments of the types
/// `implicit`. Floats of fewer than 32 bits are loaded, stored and carried as integers. The ops of
/// the gpu dialect stay. An unrealized cast of a buffer to a pointer becomes that pointer.
FailureOr<LLVM::LLVMFuncOp> lowerToPointers(gpu::GPUFuncOp kernel, const Memories &memories,
                                            TypeRange implicit = {});

/// Leaves vectors only in loads, stores and what loops carry: a GPU's lane computes with scalars.
void scalarizeArithmetic(LLVM::LLVMFuncOp function);

/// Replaces each op of a type by what `build` makes in its place.
template <typename OpType, typename Build>
void replaceEach(Operation *root, Build build) {
  for (OpType op : collect<OpType>(root)) {
    ImplicitLocOpBuilder b(op.getLoc(), op);
    if (Value value = build(b, op))
      op->getResult(0).replaceAllUsesWith(value);
    op.erase();
  }
}

} // namespace lh::loops
