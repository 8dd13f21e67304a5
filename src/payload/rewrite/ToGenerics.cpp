#include "passes/views/Views.h"
#include "payload/rewrite/Gathers.h"
#include "payload/rewrite/Rewrites.h"

#include <mlir/Dialect/Bufferization/IR/Bufferization.h>
#include <mlir/Dialect/Linalg/Transforms/Transforms.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>
#include <mlir/Transforms/RegionUtils.h>

namespace lh::payload {

static bool makesTensor(Operation &op) {
  return llvm::any_of(op.getResultTypes(), llvm::IsaPred<ShapedType>);
}

/// Upstream spells these with simpler ops.
static void decomposeAggregates(func::FuncOp function) {
  for (Operation &op : llvm::make_early_inc_range(function.front())) {
    IRRewriter rewriter(&op);
    if (auto pack = dyn_cast<linalg::PackOp>(op)) {
      (void)linalg::lowerPack(rewriter, pack);
    } else if (auto unpack = dyn_cast<linalg::UnPackOp>(op)) {
      (void)linalg::lowerUnPack(rewriter, unpack);
    } else if (auto aggregate = dyn_cast<linalg::AggregatedOpInterface>(op)) {
      if (FailureOr<SmallVector<Value>> results = aggregate.decomposeOperation(rewriter);
          succeeded(results))
        rewriter.replaceOp(&op, *results);
    } else if (auto fresh = dyn_cast<bufferization::AllocTensorOp>(op)) {
      rewriter.replaceOp(&op, fresh.getCopy()
                                  ? Value(fresh.getCopy())
                                  : tensor::EmptyOp::create(rewriter, op.getLoc(), fresh.getType(),
                                                            fresh.getDynamicSizes()));
    }
  }
}

/// An arith or math op on whole tensors; some operands may be scalars.
static Value createMapped(ImplicitLocOpBuilder &b, Operation &op) {
  auto tensors = llvm::filter_to_vector(
      op.getOperands(), [](Value operand) { return isa<ShapedType>(operand.getType()); });
  Type type = getElementTypeOrSelf(op.getResult(0));
  Value result = createElementwise(b, tensors, type, [&](ValueRange elements) -> Value {
    if (isa<tensor::BitcastOp>(op))
      return arith::BitcastOp::create(b, type, elements[0]);
    IRMapping mapping;
    mapping.map(tensors, elements);
    Value scalar = b.clone(op, mapping)->getResult(0);
    scalar.setType(type);
    return scalar;
  });
  return b.createOrFold<tensor::CastOp>(op.getResult(0).getType(), result);
}

static void spellAsGeneric(Operation &op) {
  ImplicitLocOpBuilder b(op.getLoc(), &op);
  if (auto named = dyn_cast<linalg::LinalgOp>(op)) {
    IRRewriter rewriter(b);
    if (!isa<GenericOp>(op) && failed(linalg::generalizeNamedOp(rewriter, named)))
      refuse(op.getLoc(), "'", nameOf(&op), "' has no form as a linalg.generic; write it as one");
    return;
  }
  Value result;
  if (SplatElementsAttr splat; matchPattern(&op, m_Constant(&splat)))
    result = createFilled(b, getAsIndexOpFoldResult(b.getContext(), splat.getType().getShape()),
                          splat.getSplatValue<TypedAttr>());
  else if (isView(&op) || viewBehind(op.getResult(0)) ||
           isa<tensor::EmptyOp, arith::ConstantOp>(op))
    return;
  else if (op.getNumResults() == 1 &&
           (OpTrait::hasElementwiseMappableTraits(&op) || isa<tensor::BitcastOp>(op)))
    result = createMapped(b, op);
  else
    result = createGather(b, &op);
  if (!result)
    refuse(op.getLoc(), "'", nameOf(&op), "' cannot be run; write it as a linalg.generic");
  op.getResult(0).replaceAllUsesWith(result);
  op.erase();
}

/// Repeats in the body the scalar ops that it uses, so that a kernel needs nothing but tensors.
static void sinkScalars(GenericOp op) {
  for (OpOperand *operand : op.getDpsInputOperands())
    if (op.isScalar(operand))
      op.getMatchingBlockArgument(operand).replaceAllUsesWith(operand->get());
  for (bool more = true; more;) {
    more = false;
    SetVector<Value> captured;
    getUsedValuesDefinedAbove(op.getRegion(), captured);
    for (Value value : captured) {
      Operation *source = value.getDefiningOp();
      if (isa<ShapedType>(value.getType()) || isa<arith::ConstantOp>(source))
        continue;
      Operation *copy = OpBuilder::atBlockBegin(op.getBody()).clone(*source);
      replaceAllUsesInRegionWith(value, copy->getResult(cast<OpResult>(value).getResultNumber()),
                                 op.getRegion());
      more = true;
    }
  }
}

/// A tensor.empty holds garbage. Where that is only moved, zeros do as well.
static void giveEmptyTensorsValues(GenericOp op) {
  for (OpOperand &init : op.getDpsInitsMutable())
    if (!isElementwise(op) && op.payloadUsesValueFromOperand(&init) &&
        withoutViews(init.get()).getDefiningOp<tensor::EmptyOp>())
      refuse(op.getLoc(), "this adds to memory that holds garbage; start it from a linalg.fill");
  auto zeroFor = [&](Value element) {
    auto b = ImplicitLocOpBuilder::atBlockBegin(op.getLoc(), op.getBody());
    if (!element.use_empty())
      element.replaceAllUsesWith(zeroOf(b, element.getType()));
  };
  for (OpOperand &operand : op->getOpOperands())
    if (withoutViews(operand.get()).getDefiningOp<tensor::EmptyOp>())
      zeroFor(op.getMatchingBlockArgument(&operand));
  for (tensor::ExtractOp extract : collect<tensor::ExtractOp>(op))
    if (withoutViews(extract.getTensor()).getDefiningOp<tensor::EmptyOp>())
      zeroFor(extract);
}

/// A tensor<f32> that scales a whole matrix, say, is then an operand like any other.
static void passSingleElementsAsOperands(GenericOp op) {
  for (tensor::ExtractOp extract : collect<tensor::ExtractOp>(op)) {
    RankedTensorType type = extract.getTensor().getType();
    if (!type.hasStaticShape() || type.getNumElements() != 1)
      continue;
    SmallVector<AffineMap> maps = op.getIndexingMapsArray();
    unsigned place = op.getNumDpsInputs();
    Builder b(op);
    SmallVector<AffineExpr> zeros(type.getRank(), b.getAffineConstantExpr(0));
    maps.insert(maps.begin() + place, AffineMap::get(op.getNumLoops(), 0, zeros, b.getContext()));
    op.setIndexingMapsAttr(b.getAffineMapArrayAttr(maps));
    op.getInputsMutable().append(extract.getTensor());
    extract.replaceAllUsesWith(op.getBody()->insertArgument(place, extract.getType(), op.getLoc()));
    extract.erase();
  }
}

static void requirePlainResults(GenericOp op) {
  SmallVector<unsigned> reduced = reducedLoopsOf(op);
  for (OpOperand &init : op.getDpsInitsMutable()) {
    AffineMap map = op.getMatchingIndexingMap(&init);
    if (!map.isProjectedPermutation() || map.getNumResults() + reduced.size() != op.getNumLoops() ||
        llvm::any_of(reduced, [&](unsigned loop) { return map.isFunctionOfDim(loop); }))
      refuse(op.getLoc(), "each result must be indexed by plain loops, and all by the same ones; "
                          "gather the elements instead of scattering them");
  }
}

/// Upstream folds only what loses nothing, and exporters round f64 constants in every body.
static LogicalResult foldRounding(arith::TruncFOp op, PatternRewriter &rewriter) {
  FloatAttr wide;
  if (op.getRoundingmode() || !matchPattern(op.getIn(), m_Constant(&wide)))
    return failure();
  APFloat value = wide.getValue();
  bool inexact;
  value.convert(cast<FloatType>(op.getType()).getFloatSemantics(), APFloat::rmNearestTiesToEven,
                &inexact);
  rewriter.replaceOpWithNewOp<arith::ConstantOp>(op, rewriter.getFloatAttr(op.getType(), value));
  return success();
}

/// Windows may leave the end of a dimension unread. If one of their loops went, the other would
/// index that dimension by itself, and must then be as long as it is.
static SmallVector<unsigned> loopsThatMayGo(Operation *any) {
  auto op = dyn_cast<GenericOp>(any);
  if (!op)
    return {};
  SmallVector<int64_t> last = op.getStaticLoopRanges();
  for (int64_t &trips : last)
    trips = ShapedType::isDynamic(trips) ? 0 : trips - 1;
  SmallVector<unsigned> loops = llvm::to_vector(llvm::seq(op.getNumLoops()));
  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    if (map.isProjectedPermutation(/*allowZeroInResults=*/true))
      continue;
    for (auto [index, end, size] :
         llvm::zip(map.getResults(), map.compose(last), op.getShape(&operand)))
      if (!isa<AffineDimExpr>(index) && end + 1 != size)
        llvm::erase_if(loops, [&](unsigned loop) { return index.isFunctionOfDim(loop); });
  }
  // A product stays one at any size, so that its parameters and its point's id hold.
  if (linalg::isaContractionOpInterface(op)) {
    linalg::ContractionDimensions groups =
        linalg::inferContractionDims(op).value_or(linalg::ContractionDimensions{});
    groups.m.append(groups.n);
    SmallVector<int64_t> trips = op.getStaticLoopRanges();
    for (ArrayRef<unsigned> group : {groups.k, groups.m})
      if (!group.empty() && llvm::all_of(group, [&](unsigned loop) { return trips[loop] == 1; }))
        llvm::erase(loops, group.front());
  }
  return loops;
}

void spellAsGenerics(func::FuncOp function) {
  decomposeAggregates(function);
  for (Operation &op : llvm::make_early_inc_range(function.front()))
    if (makesTensor(op))
      spellAsGeneric(op);
  for (GenericOp op : function.getOps<GenericOp>()) {
    for (Operation *inner : collect<Operation *>(op))
      if (inner != op && makesTensor(*inner))
        refuse(inner->getLoc(), "a body works on single elements; move this '", nameOf(inner),
               "' out of it");
    sinkScalars(op);
    giveEmptyTensorsValues(op);
  }
  inlineIntoGathers(function);
  for (GenericOp op : function.getOps<GenericOp>())
    passSingleElementsAsOperands(op);
}

void convertToGenerics(func::FuncOp function) {
  spellAsGenerics(function);
  RewritePatternSet patterns(function.getContext());
  linalg::ControlDropUnitDims control;
  control.controlFn = loopsThatMayGo;
  linalg::populateFoldUnitExtentDimsPatterns(patterns, control);
  linalg::populateMoveInitOperandsToInputPattern(patterns);
  linalg::populateEraseUnusedOperandsAndResultsPatterns(patterns);
  patterns.add(foldRounding);
  simplify(function, std::move(patterns));
  for (GenericOp op : function.getOps<GenericOp>())
    requirePlainResults(op);
}

} // namespace lh::payload
