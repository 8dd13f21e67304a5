// Kernels are launched one after another, so the ops that make tensors must lie in one block.
#include "payload/rewrite/Rewrites.h"

#include <mlir/Dialect/SCF/Transforms/Transforms.h>
#include <mlir/Dialect/SCF/Utils/Utils.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>

namespace lh::payload {

/// Whether it does more with tensors and memrefs than read their elements.
static bool makesTensors(Operation *op) {
  return op
      ->walk([](Operation *inner) {
        bool makes = llvm::any_of(inner->getResultTypes(), llvm::IsaPred<ShapedType>) ||
                     isa<linalg::LinalgOp, memref::StoreOp, memref::CopyOp>(inner);
        return makes ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

static void unroll(scf::ForOp loop) {
  constexpr uint64_t mostTrips = 1024;
  std::optional<APInt> trips = loop.getStaticTripCount();
  if (!trips || trips->ugt(mostTrips))
    refuse(loop.getLoc(),
           "a loop that makes tensors or writes memrefs is unrolled, so it needs a "
           "constant number of trips, at most ",
           mostTrips, "; write it as a linalg op");
  if (trips->isZero()) {
    loop.replaceAllUsesWith(loop.getInitArgs());
    loop.erase();
  } else if (failed(loopUnrollFull(loop))) {
    refuse(loop.getLoc(), "this loop cannot be unrolled; write it as a linalg op");
  }
}

/// A kernel never reads out of bounds, so the side that is not taken does no harm.
static void takeBothSides(scf::IfOp branch) {
  if (!isMemoryEffectFree(branch))
    refuse(branch.getLoc(), "a branch that writes memrefs needs a constant condition; let it yield "
                            "tensors instead");
  ImplicitLocOpBuilder b(branch.getLoc(), branch);
  SmallVector<SmallVector<Value>> sides;
  for (Region &side : branch->getRegions()) {
    IRMapping mapping;
    for (Operation &op : side.front().without_terminator())
      b.clone(op, mapping);
    sides.push_back(
        llvm::map_to_vector(side.front().getTerminator()->getOperands(),
                            [&](Value value) { return mapping.lookupOrDefault(value); }));
  }
  for (auto [result, first, second] : llvm::zip(branch.getResults(), sides[0], sides[1]))
    result.replaceAllUsesWith(arith::SelectOp::create(b, branch.getCondition(), first, second));
  branch.erase();
}

/// The same loop on tensors, with its trips one after another.
static void serialize(scf::ForallOp loop) {
  IRRewriter rewriter(loop);
  Location place = loop.getLoc();
  auto buildBody = [&](OpBuilder &b, Location, ValueRange position, ValueRange shared) {
    IRMapping mapping;
    mapping.map(loop.getInductionVars(), position);
    mapping.map(loop.getRegionIterArgs(), shared);
    for (Operation &op : loop.getBody()->without_terminator())
      b.clone(op, mapping);
    for (Operation &op : loop.getTerminator().getYieldingOps()) {
      auto insert = cast<tensor::ParallelInsertSliceOp>(op);
      OperationState state(op.getLoc(), tensor::InsertSliceOp::getOperationName());
      state.addOperands(llvm::map_to_vector(
          op.getOperands(), [&](Value operand) { return mapping.lookupOrDefault(operand); }));
      state.addAttributes(op.getAttrDictionary().getValue());
      state.addTypes(insert.getDestType());
      mapping.map(insert.getDest(), b.create(state)->getResult(0));
    }
    return llvm::map_to_vector<2>(loop.getRegionIterArgs(),
                                  [&](Value tensor) { return mapping.lookup(tensor); });
  };
  scf::LoopNest nest =
      scf::buildLoopNest(rewriter, place, loop.getLowerBound(rewriter),
                         loop.getUpperBound(rewriter), loop.getStep(rewriter), loop.getOutputs(),
                         [&](OpBuilder &b, Location inner, ValueRange position, ValueRange shared) {
                           SmallVector<Value, 2> results = buildBody(b, inner, position, shared);
                           return scf::ValueVector(results.begin(), results.end());
                         });
  rewriter.replaceOp(loop, nest.results);
}

static void flatten(Operation *op) {
  IRRewriter rewriter(op);
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    unroll(loop);
    return;
  }
  if (auto branch = dyn_cast<scf::IfOp>(op)) {
    takeBothSides(branch);
    return;
  }
  if (auto loop = dyn_cast<scf::ForallOp>(op)) {
    serialize(loop);
    return;
  }
  auto parallel = dyn_cast<scf::ParallelOp>(op);
  if (!parallel || failed(scf::parallelForToNestedFors(rewriter, parallel)))
    refuse(op->getLoc(), "'", nameOf(op),
           "' cannot make tensors or write memrefs here; write it "
           "as a linalg op, or as an scf.for with a constant number of trips");
}

void flattenControlFlow(func::FuncOp function) {
  MLIRContext *context = function.getContext();
  for (;;) {
    SmallVector<Operation *> ops;
    for (Operation &op : function.front())
      if (isa<scf::SCFDialect, affine::AffineDialect>(op.getDialect()) && op.getNumRegions() > 0 &&
          makesTensors(&op))
        ops.push_back(&op);
    if (ops.empty())
      return;
    for (Operation *op : ops)
      flatten(op);
    // The bounds and conditions of what lay inside may be constants now.
    RewritePatternSet patterns(context);
    scf::IfOp::getCanonicalizationPatterns(patterns, context);
    (void)applyPatternsGreedily(function, std::move(patterns));
  }
}

} // namespace lh::payload
