// A buffer that the kernel never writes gives the same element whenever it is read, but MLIR takes
// every store and barrier for a reason to read again. So such loads pose as pure ops for a while.
#include "passes/loops/Slices.h"
#include "passes/loops/Steps.h"

#include <mlir/IR/Dominance.h>
#include <mlir/Transforms/CSE.h>

namespace lh::loops {
namespace {

using PureLoad = UnrealizedConversionCastOp;

void replaceWith(Operation *old, Operation *replacement) {
  old->replaceAllUsesWith(replacement);
  old->erase();
}

bool isPureLoad(Operation *op) {
  return isa<PureLoad>(op) && op->getNumOperands() == 2 &&
         isa<MemRefType>(op->getOperand(0).getType());
}

/// Also of a branch around one.
bool holdsPureLoad(Operation &op) {
  return !isa<LoopLikeOpInterface>(op) && llvm::any_of(collect<PureLoad>(&op), isPureLoad);
}

/// Moves ops of one block to before a place in it, or to before the loop whose body it is.
class Hoister {
public:
  Hoister(Block &block, Operation *place) : block(block), place(place) {}

  /// With what it is computed from, if all of that can move.
  void hoist(Operation &op) {
    SetVector<Operation *> slice;
    if (gather(op, slice))
      for (Operation *each : slice)
        each->moveBefore(place);
  }

private:
  bool gather(Operation &op, SetVector<Operation *> &slice) const {
    if (slice.contains(&op))
      return true;
    if (!isMemoryEffectFree(&op) || isa<LoopLikeOpInterface, scf::ExecuteRegionOp>(op) ||
        !llvm::all_of(inputsOf(op), [&](Value input) { return gather(input, slice); }))
      return false;
    slice.insert(&op);
    return true;
  }

  bool gather(Value value, SetVector<Operation *> &slice) const {
    Operation *op = value.getDefiningOp();
    if (value.getParentBlock() != &block ||
        (place->getBlock() == &block && (!op || op->isBeforeInBlock(place))))
      return true;
    return op && gather(*op, slice);
  }

  Block &block;
  Operation *place;
};

void hoistLoads(Block &block, Operation *place) {
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block)))
    if (holdsPureLoad(*op) && (place->getBlock() != &block || place->isBeforeInBlock(op)))
      Hoister(block, place).hoist(*op);
}

} // namespace

void reuseLoads(gpu::GPUFuncOp kernel, bool early) {
  SmallVector<Access> accesses = accessesIn(kernel);
  DenseSet<Value> written;
  for (const Access &access : accesses)
    if (access.stores)
      written.insert(wholeBufferOf(access.memory));
  IRRewriter b(kernel.getContext());
  for (const Access &access : accesses)
    if (!written.contains(wholeBufferOf(access.memory))) {
      b.setInsertionPoint(access.op);
      replaceWith(access.op,
                  PureLoad::create(b, access.op->getLoc(), access.type, access.op->getOperands()));
    }

  DominanceInfo dominance;
  eliminateCommonSubExpressions(b, dominance, kernel);
  Block *row = &kernel.front();
  for (scf::ForOp loop : llvm::to_vector(kernel.getOps<scf::ForOp>()))
    if (loop->hasAttr(teamAttribute)) {
      row = loop.getBody();
      hoistLoads(*row, loop);
    }
  if (auto waits = row->getOps<scf::ExecuteRegionOp>(); early && !waits.empty())
    hoistLoads(*row, *waits.begin());

  for (PureLoad load : llvm::filter_to_vector(collect<PureLoad>(kernel), isPureLoad)) {
    b.setInsertionPoint(load);
    Value memory = load.getOperand(0), offset = load.getOperand(1);
    if (auto vector = dyn_cast<VectorType>(load.getType(0)))
      replaceWith(load, vector::LoadOp::create(b, load.getLoc(), vector, memory, offset));
    else
      replaceWith(load, memref::LoadOp::create(b, load.getLoc(), memory, offset));
  }
}

} // namespace lh::loops
