#include "payload/rewrite/Generics.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/Dialect/Linalg/Transforms/Transforms.h>
#include <mlir/Dialect/MemRef/Transforms/Transforms.h>
#include <mlir/Dialect/Tensor/Transforms/Transforms.h>
#include <mlir/IR/Dominance.h>
#include <mlir/Transforms/CSE.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>

namespace lh::payload {

/// `element` builds with `b`, which is inside the body for that time.
static Value createParallel(ImplicitLocOpBuilder &b, ValueRange inputs, SmallVector<AffineMap> maps,
                            ArrayRef<OpFoldResult> sizes, Type type,
                            function_ref<Value(ValueRange)> element) {
  Value empty = tensor::EmptyOp::create(b, sizes, type);
  maps.push_back(b.getMultiDimIdentityMap(sizes.size()));
  SmallVector<utils::IteratorType> iterators(sizes.size(), utils::IteratorType::parallel);
  auto op = GenericOp::create(b, empty.getType(), inputs, empty, maps, iterators);

  OpBuilder::InsertionGuard guard(b);
  Block *body = b.createBlock(&op.getRegion());
  for (Value operand : op->getOperands())
    body->addArgument(getElementTypeOrSelf(operand), b.getLoc());
  linalg::YieldOp::create(b, element(body->getArguments().drop_back()));
  return op.getResult(0);
}

Value createFromIndices(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> sizes, Type type,
                        function_ref<Value(ValueRange)> element) {
  return createParallel(b, {}, {}, sizes, type, [&](ValueRange) {
    SmallVector<Value> position;
    for (size_t i = 0; i < sizes.size(); ++i)
      position.push_back(linalg::IndexOp::create(b, i));
    return element(position);
  });
}

Value createElementwise(ImplicitLocOpBuilder &b, ValueRange inputs, Type type,
                        function_ref<Value(ValueRange)> element) {
  SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(b, b.getLoc(), inputs.front());
  SmallVector<AffineMap> maps(inputs.size(), b.getMultiDimIdentityMap(sizes.size()));
  return createParallel(b, inputs, maps, sizes, type, element);
}

Value createFilled(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> sizes, TypedAttr value) {
  return createParallel(b, {}, {}, sizes, value.getType(),
                        [&](ValueRange) -> Value { return arith::ConstantOp::create(b, value); });
}

TypedAttr filledValueOf(Value tensor) {
  tensor = withoutViews(tensor);
  auto op = tensor.getDefiningOp<GenericOp>();
  TypedAttr value;
  if (op && isElementwise(op))
    matchPattern(
        op.getBody()->getTerminator()->getOperand(cast<OpResult>(tensor).getResultNumber()),
        m_Constant(&value));
  return value;
}

Value createCopy(ImplicitLocOpBuilder &b, Value tensor, ArrayRef<int64_t> order, Type type) {
  SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(b, b.getLoc(), tensor);
  applyPermutationToVector(sizes, order);
  AffineMap read = order.empty()
                       ? b.getMultiDimIdentityMap(0)
                       : inversePermutation(AffineMap::getPermutationMap(order, b.getContext()));
  return createParallel(b, tensor, {read}, sizes, type, [&](ValueRange elements) {
    return convertScalarToDtype(b, b.getLoc(), elements[0], type, /*isUnsignedCast=*/false);
  });
}

Value createConverted(ImplicitLocOpBuilder &b, Value tensor, Type type) {
  int64_t rank = cast<ShapedType>(tensor.getType()).getRank();
  return createCopy(b, tensor, llvm::to_vector(llvm::seq(rank)), type);
}

SmallVector<unsigned> reducedLoopsOf(GenericOp op) {
  AffineMap written = op.getIndexingMapsArray().back();
  return llvm::filter_to_vector(llvm::seq(op.getNumLoops()),
                                [&](unsigned loop) { return !written.isFunctionOfDim(loop); });
}

SmallVector<unsigned> loopsOf(AffineMap map) {
  SmallVector<unsigned> loops;
  for (unsigned i = 0; i < map.getNumResults(); ++i)
    loops.push_back(map.getDimPosition(i));
  return loops;
}

bool isView(Operation *op) {
  return isa_and_nonnull<tensor::CastOp, tensor::CollapseShapeOp, tensor::ExpandShapeOp,
                         tensor::ReshapeOp>(op);
}

Value withoutViews(Value tensor) {
  while (isView(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  return tensor;
}

SmallVector<Operation *> readersOf(Value tensor) {
  SetVector<Operation *> readers;
  for (OpOperand &use : tensor.getUses()) {
    auto generic = dyn_cast<GenericOp>(use.getOwner());
    if (!isa<tensor::DimOp>(use.getOwner()) &&
        (!generic || generic.payloadUsesValueFromOperand(&use)))
      readers.insert(tensor.getParentBlock()->findAncestorOpInBlock(*use.getOwner()));
  }
  return readers.takeVector();
}

SetVector<Value> extractedTensorsOf(Operation *op) {
  SetVector<Value> tensors;
  op->walk([&](tensor::ExtractOp extract) { tensors.insert(extract.getTensor()); });
  return tensors;
}

void simplify(func::FuncOp function, RewritePatternSet &&more) {
  MLIRContext *context = function.getContext();
  for (RegisteredOperationName name : context->getRegisteredOperations())
    if (llvm::is_contained({"affine", "arith", "linalg", "math", "scf", "tensor"},
                           name.getDialectNamespace()))
      name.getCanonicalizationPatterns(more, context);
  context->getLoadedDialect<linalg::LinalgDialect>()->getCanonicalizationPatterns(more);
  context->getLoadedDialect<tensor::TensorDialect>()->getCanonicalizationPatterns(more);
  memref::populateResolveRankedShapedTypeResultDimsPatterns(more);
  tensor::populateFoldTensorEmptyPatterns(more);
  // What has not settled after the driver's rounds is still right.
  (void)applyPatternsGreedily(function, std::move(more),
                              GreedyRewriteConfig().setUseTopDownTraversal());
  IRRewriter rewriter(context);
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, function);
}

} // namespace lh::payload
