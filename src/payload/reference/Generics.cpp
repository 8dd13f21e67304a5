#include "payload/reference/Steps.h"

#include <mlir/Dialect/Linalg/Transforms/Transforms.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>

namespace lh::payload::reference {

/// Upstream has no loops or buffers for these.
static LogicalResult decompose(IRRewriter &rewriter, Operation *op) {
  rewriter.setInsertionPoint(op);
  if (auto pack = dyn_cast<linalg::PackOp>(op))
    return linalg::lowerPack(rewriter, pack, /*lowerPadLikeWithInsertSlice=*/false);
  if (auto unpack = dyn_cast<linalg::UnPackOp>(op))
    return linalg::lowerUnPack(rewriter, unpack);
  if (auto softmax = dyn_cast<linalg::SoftmaxOp>(op)) {
    if (!softmax.hasPureTensorSemantics())
      return failure();
    FailureOr<SmallVector<Value>> results = softmax.decomposeOperation(rewriter);
    if (succeeded(results))
      rewriter.replaceOp(op, *results);
    return results;
  }
  if (auto both = dyn_cast<math::SincosOp>(op))
    rewriter.replaceOp(
        op, {math::SinOp::create(rewriter, op->getLoc(), both.getOperand()).getResult(),
             math::CosOp::create(rewriter, op->getLoc(), both.getOperand()).getResult()});
  else if (isa<tensor::BitcastOp>(op))
    rewriter.replaceOpWithNewOp<arith::BitcastOp>(op, op->getResultTypes(), op->getOperands());
  return success();
}

/// A splat would otherwise be stored whole in the reference's code.
static void fillInPlaceOf(arith::ConstantOp constant) {
  auto splat = dyn_cast<SplatElementsAttr>(constant.getValue());
  auto type = dyn_cast<RankedTensorType>(constant.getType());
  if (!splat || !type || !type.getElementType().isSignlessIntOrIndexOrFloat())
    return;
  ImplicitLocOpBuilder b(constant.getLoc(), constant);
  Value element = arith::ConstantOp::create(b, splat.getSplatValue<TypedAttr>());
  Value empty = tensor::EmptyOp::create(b, type, ValueRange());
  constant.replaceAllUsesWith(linalg::FillOp::create(b, element, empty).getResult(0));
  constant.erase();
}

void generalize(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  for (Operation *op : collect<Operation *>(function))
    if (failed(decompose(rewriter, op)))
      refuse(op->getLoc(), "the check has no reference for this form of '", nameOf(op),
             "'; give it tensors and fixed tiles, or write it with generics");
  function.walk(fillInPlaceOf);
  runPasses(function, "convert-elementwise-to-linalg,linalg-generalize-named-ops,lower-affine");
}

/// Whether it only moves and widens its one input's elements, which costs nothing to repeat.
static bool onlyMoves(Operation *op) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  return generic && generic->getNumResults() == 1 && generic.getNumDpsInputs() <= 1 &&
         generic.getNumReductionLoops() == 0 &&
         llvm::all_of(generic.getBody()->without_terminator(),
                      [](Operation &inner) { return isa<arith::ExtFOp, arith::ExtSIOp>(inner); });
}

static void giveEachUseItsOwn(Operation *op) {
  for (OpOperand &use : llvm::make_early_inc_range(op->getUses()))
    if (!op->hasOneUse())
      use.set(OpBuilder(op).clone(*op)->getResult(0));
}

void fuseElementwise(func::FuncOp function) {
  runPasses(function, "resolve-ranked-shaped-type-result-dims");
  for (linalg::GenericOp op : collect<linalg::GenericOp>(function))
    if (onlyMoves(op))
      giveEachUseItsOwn(op);

  RewritePatternSet patterns(function.getContext());
  linalg::populateElementwiseOpsFusionPatterns(patterns, [](OpOperand *operand) {
    Operation *producer = operand->get().getDefiningOp();
    auto consumer = cast<linalg::LinalgOp>(operand->getOwner());
    // Each fusion copies both bodies, so a long chain would take quadratic time.
    constexpr size_t longestBody = 32;
    if (!producer || !producer->hasOneUse())
      return false;
    return onlyMoves(producer) ||
           (consumer.getNumReductionLoops() == 0 &&
            consumer.getMatchingIndexingMap(operand).isPermutation() &&
            consumer.getBlock()->getOperations().size() < longestBody &&
            producer->getRegion(0).front().getOperations().size() < longestBody);
  });
  (void)applyPatternsGreedily(function, std::move(patterns),
                              GreedyRewriteConfig().setUseTopDownTraversal());
  separateEmptyTensors(function);
}

void separateEmptyTensors(func::FuncOp function) {
  for (tensor::EmptyOp empty : collect<tensor::EmptyOp>(function))
    for (OpOperand &use : llvm::make_early_inc_range(empty->getUses()))
      use.set(OpBuilder(use.getOwner()).clone(*empty)->getResult(0));
  for (tensor::EmptyOp empty : collect<tensor::EmptyOp>(function))
    if (empty->use_empty())
      empty.erase();
}

} // namespace lh::payload::reference
