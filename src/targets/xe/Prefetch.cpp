// Intel's compiler keeps a load's address message out of the loop, but builds a prefetch's anew
// each time, in some seven instructions. So one prefetch here covers several K steps.

#include "targets/xe/Steps.h"

#include <mlir/Dialect/SCF/Utils/Utils.h>

namespace lh::xe {
namespace {

/// Computes `value` again at the builder, with the loop's variable as `mapping` has it.
Value recompute(OpBuilder &b, Value value, scf::ForOp loop, IRMapping &mapping) {
  if (Operation *op = value.getDefiningOp();
      op && loop->isAncestor(op) && !mapping.contains(value)) {
    for (Value operand : op->getOperands())
      recompute(b, operand, loop, mapping);
    b.clone(*op, mapping);
  }
  return mapping.lookupOrDefault(value);
}

bool movesWith(Value value, scf::ForOp loop) {
  Operation *op = value.getDefiningOp();
  return value == loop.getInductionVar() ||
         (op && loop->isAncestor(op) &&
          llvm::any_of(op->getOperands(), [&](Value operand) { return movesWith(operand, loop); }));
}

/// Prefetches what `load` will read in the `steps` steps from `position`.
void prefetchAt(ImplicitLocOpBuilder &b, xegpu::LoadNdOp load, scf::ForOp loop, Value position,
                int64_t steps) {
  IRMapping mapping;
  mapping.map(loop.getInductionVar(), position);
  SmallVector<OpFoldResult> offsets = load.getMixedOffsets();
  SmallVector<int64_t> shape(load.getTensorDescType().getShape());
  for (auto [offset, size] : llvm::zip(offsets, shape))
    if (auto value = dyn_cast<Value>(offset)) {
      size *= movesWith(value, loop) ? steps : 1;
      offset = recompute(b, value, loop, mapping);
    }
  Operation *source = load.getTensorDesc().getDefiningOp();
  for (Value operand : source->getOperands())
    recompute(b, operand, loop, mapping);
  Value descriptor = b.clone(*source, mapping)->getResult(0);
  descriptor.setType(descriptorType(shape, load.getTensorDescType().getElementType()));
  xegpu::PrefetchNdOp::create(b, descriptor, offsets, nullptr, nullptr, nullptr, nullptr);
}

} // namespace

LogicalResult prefetchLoads(scf::ForOp loop, ArrayRef<PrefetchedLoad> given, int64_t steps,
                            int64_t delay) {
  auto loads = llvm::filter_to_vector(given, [](PrefetchedLoad each) {
    return each.depth > 0 && each.load.getTensorDesc().getDefiningOp();
  });
  std::optional<APInt> tripCount = loop.getStaticTripCount();
  if (loads.empty() || (tripCount && tripCount->ult(2)))
    return success();
  int64_t trips = tripCount ? tripCount->getSExtValue() : INT32_MAX;
  // The remainder is unrolled too, so it must be known: upstream cannot distribute a loop that
  // feeds another.
  int64_t span = tripCount ? std::min<int64_t>(steps, trips / 2) : 1;
  FailureOr<UnrolledLoopInfo> unrolled =
      span > 1 ? loopUnrollByFactor(loop, span) : UnrolledLoopInfo();
  if (failed(unrolled) ||
      (unrolled->epilogueLoopOp && failed(loopUnrollFull(*unrolled->epilogueLoopOp))))
    return loop.emitError("cannot unroll the K loop");

  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  auto prefetch = [&](xegpu::LoadNdOp load, Value from, int64_t ahead) {
    Value distance = b.createOrFold<arith::MulIOp>(loop.getStep(), indexConstant(b, ahead));
    prefetchAt(b, load, loop, b.createOrFold<arith::AddIOp>(from, distance), span);
  };
  int64_t deepest = 0;
  for (PrefetchedLoad &each : loads) {
    each.depth = std::min(each.depth, trips / span);
    deepest = std::max(deepest, each.depth);
  }
  for (int64_t ahead = 0; ahead < deepest; ++ahead)
    for (auto [load, depth] : loads)
      if (ahead < depth)
        prefetch(load, loop.getLowerBound(), ahead);
  b.setInsertionPointToStart(loop.getBody());
  auto products = llvm::to_vector(loop.getOps<xegpu::DpasOp>());
  if (int64_t passed = std::min(delay, span - 1) * std::ssize(products) / span; passed > 0)
    b.setInsertionPointAfter(products[passed - 1]);
  for (auto [load, depth] : loads)
    prefetch(load, loop.getInductionVar(), depth);
  return success();
}

SmallVector<xegpu::PrefetchNdOp> prefetchesFor(xegpu::LoadNdOp load) {
  auto matrixOf = [](Value descriptor) {
    Operation *source = descriptor.getDefiningOp();
    return source ? source->getOperand(0) : descriptor;
  };
  return llvm::filter_to_vector(
      collect<xegpu::PrefetchNdOp>(load->getParentOfType<FunctionOpInterface>()),
      [&](xegpu::PrefetchNdOp prefetch) {
        return matrixOf(prefetch.getTensorDesc()) == matrixOf(load.getTensorDesc());
      });
}

} // namespace lh::xe
