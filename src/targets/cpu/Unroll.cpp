#include "targets/cpu/Passes.h"

#include <mlir/Dialect/SCF/Utils/Utils.h>

namespace lh::cpu {
namespace {

/// How much an index grows in one step of the loop.
int64_t paceOf(Value index, scf::ForOp loop) {
  Operation *op = index.getDefiningOp();
  if (!op || op->getNumOperands() != 2)
    return index == loop.getInductionVar();
  int64_t x = paceOf(op->getOperand(0), loop), y = paceOf(op->getOperand(1), loop);
  if (isa<arith::AddIOp>(op))
    return x + y;
  if (isa<arith::SubIOp>(op))
    return x - y;
  if (isa<arith::MulIOp>(op))
    return x * getConstantIntValue(op->getOperand(1)).value_or(0);
  return 0;
}

struct Unroll : SimplePass<Unroll> {
  static constexpr auto name = "lh-cpu-unroll";
  static constexpr auto summary = "Unroll the K loops, and keep only the prefetches of a new line";
  Option<int64_t> factor{*this, "factor", llvm::cl::desc("Steps in a trip"), llvm::cl::init(4)};

  LogicalResult unroll(scf::ForOp loop) {
    if (loop->getAttr(loopAttribute) != StringAttr::get(loop.getContext(), "depth") ||
        (loop.getStaticTripCount() && loop.getStaticTripCount()->slt(factor)))
      return success();
    // By prefetch: the steps after which it reaches the next line.
    SmallVector<int64_t> periods;
    for (auto prefetch : loop.getOps<memref::PrefetchOp>()) {
      int64_t bytes = paceOf(prefetch.getIndices().back(), loop) *
                      prefetch.getMemRefType().getElementTypeBitWidth() / 8;
      periods.push_back(bytes > 0 ? std::clamp<int64_t>(cacheLineBytes / bytes, 1, factor) : 1);
    }
    // They take turns, so that they do not all fall in the same step.
    DenseMap<unsigned, int64_t> seenInStep;
    SmallVector<Operation *> needless;
    auto sift = [&](unsigned step, Operation *op, const OpBuilder &) {
      if (!isa<memref::PrefetchOp>(op))
        return;
      if (int64_t number = seenInStep[step]++; (step + number) % periods[number] != 0)
        needless.push_back(op);
    };
    if (failed(loopUnrollByFactor(loop, factor, sift)))
      return loop.emitError("cannot unroll the K loop");
    for (Operation *op : needless)
      op->erase();
    return success();
  }

  LogicalResult run(Operation *root) {
    if (factor < 1)
      return root->emitError("'factor' must be at least 1");
    return rewriteEach<scf::ForOp>(root, [&](auto loop) { return unroll(loop); });
  }
};

} // namespace

std::unique_ptr<Pass> createUnroll() { return std::make_unique<Unroll>(); }

} // namespace lh::cpu
