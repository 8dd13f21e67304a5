#pragma once

#include "passes/Sizes.h"

namespace lh {

/// Turns a gpu.func on whole tiles into an llvm.func on the pieces of them that one thread holds.
/// A piece is computed only when a store or a product asks for it. This class knows constants,
/// broadcasts, elementwise ops and control flow; a target says how tiles are cut, read and written.
class PieceLowering {
public:
  explicit PieceLowering(gpu::GPUFuncOp kernel) : kernel(kernel), b(kernel.getLoc(), kernel) {}
  virtual ~PieceLowering() = default;

  /// Replaces the kernel. Memrefs become pointers, and their dynamic sizes further arguments.
  /// `implicit` are the types of yet more, which no launch names.
  FailureOr<LLVM::LLVMFuncOp> lowerKernel(unsigned addressSpace = 1, TypeRange implicit = {});
  /// In 32 bits. Of a kernel's argument, or of a view that keeps its last dimensions; so
  /// `dimension` is negative, and counts from the end.
  Int sizeOf(Value buffer, int64_t dimension);
  /// The bytes from one index of that dimension to the next, in 64 bits.
  Int strideOf(Value buffer, int64_t dimension);
  /// The address of an element of a kernel's argument, at indices of the old kernel.
  Value pointerTo(Value buffer, ValueRange indices);
  Value mapped(Value old) const { return values.lookupOrNull(old); }

protected:
  virtual int64_t pieceCount(VectorType tile) const = 0;
  virtual Type pieceTypeOf(VectorType tile) const = 0;
  /// Which piece of a broadcast row lies above this piece of the tile.
  virtual int64_t pieceOfRow(VectorType tile, int64_t index) const = 0;
  /// Which piece of a broadcast column lies beside it. A piece of a tile that is one element wide
  /// has that element throughout each of its rows.
  virtual int64_t pieceOfColumn(VectorType tile, int64_t index) const = 0;
  /// Both give nothing for what is not the target's own.
  virtual std::optional<LogicalResult> lowerOwn(Operation &op) = 0;
  virtual std::optional<Value> ownPiece(Value tile, int64_t index) = 0;
  virtual Value spread(Value value, Type type);
  /// Called at the start of the new function, when its arguments are in `values`.
  virtual void enter(LLVM::LLVMFuncOp) {}

  /// Null after an error.
  Value pieceOf(Value tile, int64_t index);
  /// Tiles become their pieces, one after another; `bind` is the way back.
  FailureOr<SmallVector<Value>> flatten(ValueRange old);
  void bind(ValueRange old, ValueRange flat);

  gpu::GPUFuncOp kernel;
  ImplicitLocOpBuilder b;
  /// For all that is no tile.
  IRMapping values;

private:
  LogicalResult lowerBlock(Block &block);
  LogicalResult lower(Operation &op);
  LogicalResult lowerRegions(Operation &op);
  Value computePiece(Value tile, int64_t index);
  int64_t pieceOfBroadcast(VectorType source, VectorType tile, int64_t index) const;

  void passDynamicSizes();

  DenseMap<std::pair<Value, int64_t>, Value> pieces;
  /// The kernel's argument for each dynamic size, by its formula.
  std::map<std::string, Value> sizeArguments;
};

} // namespace lh
