// What the reference does for the product of a softmax's weights with values.

#include "payload/reference/Steps.h"

#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/SCF/Transforms/TileUsingInterface.h>
#include <mlir/Dialect/Tensor/Transforms/Transforms.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>

namespace lh::payload::reference {

/// An exponential that has been divided by something, or multiplied.
static bool isSoftmaxWeight(Value value) {
  Operation *op = originOf(value).getDefiningOp();
  auto isExponential = [](Value part) { return originOf(part).getDefiningOp<math::ExpOp>(); };
  if (isa_and_present<arith::SelectOp>(op))
    return llvm::any_of(op->getOperands().drop_front(), isSoftmaxWeight);
  if (isa_and_present<arith::DivFOp>(op))
    return isExponential(op->getOperand(0));
  return isa_and_present<arith::MulFOp>(op) && llvm::any_of(op->getOperands(), isExponential);
}

/// Null, or the float of fewer than 32 bits in which the value was last held.
static FloatType narrowTypeOf(Value value) {
  for (; value; value = movedFrom(value)) {
    auto type = dyn_cast<FloatType>(getElementTypeOrSelf(value));
    if (type && type.getWidth() < 32)
      return type;
  }
  return nullptr;
}

/// Null, or the multiplication in a sum of products.
static Operation *productIn(Operation *op) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!generic || generic.getNumDpsInits() != 1)
    return nullptr;
  std::optional<Summation> sum = summationOf(generic, *generic.getDpsInitOperand(0));
  return sum ? sum->product : nullptr;
}

/// Null, or the factor of that multiplication which is a weight.
static OpOperand *weightIn(linalg::GenericOp op) {
  if (Operation *product = productIn(op))
    for (OpOperand &factor : product->getOpOperands())
      if (isSoftmaxWeight(factor.get()))
        return &factor;
  return nullptr;
}

static void roundLikeTheValues(OpOperand &weight) {
  Operation *product = weight.getOwner();
  if (FloatType values = narrowTypeOf(product->getOperand(1 - weight.getOperandNumber()))) {
    ImplicitLocOpBuilder b(product->getParentOp()->getLoc(), product);
    Value rounded =
        arith::TruncFOp::create(b, values.isBF16() ? values : b.getF16Type(), weight.get());
    weight.set(arith::ExtFOp::create(b, b.getF32Type(), rounded));
  }
}

void roundSoftmaxWeights(func::FuncOp function) {
  for (linalg::GenericOp op : collect<linalg::GenericOp>(function)) {
    OpOperand *weight = weightIn(op);
    if (!weight)
      continue;
    if (weight->get().getType().isF32() && !narrowTypeOf(weight->get()))
      roundLikeTheValues(*weight);
    for (Value value = weight->get(); value; value = movedFrom(value))
      if (auto rounding = value.getDefiningOp<arith::TruncFOp>())
        rounding->setAttr(anyScale, UnitAttr::get(op.getContext()));
  }
}

/// Null, or the one of two inputs that holds the weights.
static OpOperand *weightsOf(linalg::GenericOp op) {
  OpOperand *factor = op.getNumDpsInputs() == 2 ? weightIn(op) : nullptr;
  Value weight = factor ? factor->get() : Value();
  while (weight && !isa<BlockArgument>(weight))
    weight = movedFrom(weight);
  if (!weight || weight.getParentBlock() != op.getBody() || !op.hasPureTensorSemantics())
    return nullptr;
  return op.getMatchingOpOperand(cast<BlockArgument>(weight));
}

/// For each loop, how many of its trips a piece has, or 0 for all. Empty if the weights are small.
static SmallVector<int64_t> pieceOf(linalg::GenericOp op, OpOperand *weights, OpOperand *values) {
  constexpr int64_t large = 1 << 24, elementsInPiece = 1 << 22, fewestQueries = 16;
  SmallVector<int64_t> trips = op.getStaticLoopRanges();
  llvm::replace(trips, ShapedType::kDynamic, INT64_MAX);
  std::optional<unsigned> queries;
  for (unsigned loop = 0; loop < trips.size(); ++loop)
    if (op.getMatchingIndexingMap(weights).isFunctionOfDim(loop) &&
        !op.getMatchingIndexingMap(values).isFunctionOfDim(loop) &&
        linalg::isParallelIterator(op.getIteratorTypesArray()[loop]) &&
        (!queries || trips[loop] > trips[*queries]))
      queries = loop;
  auto type = cast<ShapedType>(weights->get().getType());
  if (!queries || trips[*queries] <= fewestQueries ||
      (type.hasStaticShape() && type.getNumElements() < large))
    return {};
  int64_t fitting =
      type.hasStaticShape() ? elementsInPiece / (type.getNumElements() / trips[*queries]) : 0;
  SmallVector<int64_t> piece(trips.size());
  piece[*queries] = std::max(fitting, fewestQueries);
  return piece;
}

/// The ops behind the weights, back to the product of queries and keys.
static SetVector<Operation *> madeForEachQuery(Value weights) {
  SetVector<Operation *> ops;
  auto add = [&](Value tensor) {
    if (tensor.getDefiningOp() && isa<TensorType>(tensor.getType()))
      ops.insert(tensor.getDefiningOp());
  };
  add(weights);
  size_t next = 0;
  while (next < ops.size()) {
    Operation *op = ops[next++];
    // Of a product, only what its sums start from.
    llvm::for_each(op->getOperands().take_back(productIn(op) ? 1 : op->getNumOperands()), add);
  }
  return ops;
}

/// Upstream cannot tile a reduction that keeps its dimension with a size of 1, as PyTorch's do.
static void dropKeptDimensions(Operation *source) {
  auto op = dyn_cast<linalg::GenericOp>(source);
  if (!op || op.getIndexingMapsArray().back().isProjectedPermutation())
    return;
  IRRewriter rewriter(op);
  FailureOr<linalg::DropUnitDimsResult> plain = linalg::dropUnitDims(rewriter, op, {});
  if (failed(plain))
    return;
  plain->resultOp->setDiscardableAttrs(llvm::to_vector(op->getDiscardableAttrs()));
  plain->resultOp->removeAttr(linalg::LinalgDialect::kMemoizedIndexingMapsAttrName);
  rewriter.replaceOp(op, plain->replacements);
}

/// Returns whether it has.
static bool computeInPieces(linalg::GenericOp op) {
  OpOperand *weights = weightsOf(op);
  OpOperand *values = weights ? &op->getOpOperand(weights->getOperandNumber() == 0) : nullptr;
  SmallVector<int64_t> piece = weights ? pieceOf(op, weights, values) : SmallVector<int64_t>();
  if (piece.empty())
    return false;

  MLIRContext *context = op.getContext();
  scf::SCFTileAndFuseOptions options;
  options.tilingOptions.setTileSizes(getAsIndexOpFoldResult(context, piece));
  RewritePatternSet throughReshapes(context);
  tensor::populateBubbleUpExtractSliceOpPatterns(throughReshapes);
  options.cleanupPatterns = std::move(throughReshapes);
  for (Operation *source : madeForEachQuery(weights->get()))
    dropKeptDimensions(source);
  SetVector<Operation *> inside = madeForEachQuery(weights->get());
  using Choice = scf::SCFTileAndFuseOptions::ControlFnResult;
  options.setFusionControlFn([&](tensor::ExtractSliceOp, OpResult tensor, bool) {
    bool fuses = inside.contains(tensor.getOwner()) && isa<linalg::GenericOp>(tensor.getOwner());
    return fuses ? std::optional(Choice{}) : std::nullopt;
  });

  IRRewriter rewriter(op);
  FailureOr<scf::SCFTileAndFuseResult> tiled = scf::tileConsumerAndFuseProducersUsingSCF(
      rewriter, cast<TilingInterface>(op.getOperation()), options);
  if (failed(tiled))
    return false;
  tiled->loops.front()->setAttr(overPieces, rewriter.getUnitAttr());
  rewriter.replaceOp(op, tiled->replacements[op.getResult(0)]);
  return true;
}

void computeAttentionInPieces(func::FuncOp function) {
  bool changed = false;
  for (linalg::GenericOp op : llvm::to_vector(function.getOps<linalg::GenericOp>()))
    changed |= computeInPieces(op);
  if (!changed)
    return;
  // Each reader of the scores has got a copy of their product, and the whole ones are now dead.
  runPasses(function, "resolve-ranked-shaped-type-result-dims,lower-affine,cse");
  RewritePatternSet patterns(function.getContext());
  tensor::populateFoldTensorEmptyPatterns(patterns);
  (void)applyPatternsGreedily(function, std::move(patterns));
  runPasses(function, "cse");
  separateEmptyTensors(function);
}

} // namespace lh::payload::reference
