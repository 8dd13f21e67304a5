#include "passes/Combiners.h"
#include "payload/rewrite/Generics.h"
#include "payload/rewrite/Rewrites.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/Dialect/Linalg/Transforms/Transforms.h>

namespace lh::payload {

/// The op that adds a term to the only result; null if the op is no such sum.
static Operation *additionOf(GenericOp op) {
  if (op.getNumResults() != 1 || isElementwise(op) ||
      !Combiners::of(*op.getBody(), op.getRegionOutputArgs()))
    return nullptr;
  Operation *last = op.getBody()->getTerminator()->getOperand(0).getDefiningOp();
  return isa<arith::AddFOp, arith::AddIOp>(last) ? last : nullptr;
}

static Value combineLike(ImplicitLocOpBuilder &b, Operation *op, Value x, Value y) {
  return b.create(b.getLoc(), op->getName().getIdentifier(), {x, y}, x.getType())->getResult(0);
}

/// The same term in a wider type. A product is not rounded before it is added.
static Value widenTerm(ImplicitLocOpBuilder &b, Value term, Type type) {
  auto widen = [&](Value value) {
    return convertScalarToDtype(b, b.getLoc(), value, type, /*isUnsignedCast=*/false);
  };
  Operation *product = term.getDefiningOp();
  if (!isa_and_nonnull<arith::MulFOp, arith::MulIOp>(product))
    return widen(term);
  return combineLike(b, product, widen(product->getOperand(0)), widen(product->getOperand(1)));
}

static void normalizeSum(GenericOp op, Operation *addition) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value start = op.getOutputs()[0], result = op.getResult(0);
  Type own = getElementTypeOrSelf(result), wide = own;
  if (own.isIntOrFloat() && own.getIntOrFloatBitWidth() < 32 && !own.isInteger(1))
    wide = own.isInteger() ? Type(b.getI32Type()) : b.getF32Type();
  TypedAttr constant = filledValueOf(start);
  bool fromZero =
      constant && (matchPattern(constant, m_AnyZeroFloat()) || matchPattern(constant, m_Zero()));
  if (fromZero && wide == own)
    return;

  Value zeros = createFilled(b, tensor::getMixedSizes(b, b.getLoc(), start), b.getZeroAttr(wide));
  op.getOutputsMutable().assign(zeros);
  result.setType(zeros.getType());
  BlockArgument sum = op.getRegionOutputArgs()[0];
  OpOperand &term = addition->getOpOperand(addition->getOperand(0) == sum ? 1 : 0);
  if (wide != own) {
    b.setInsertionPoint(addition);
    term.set(widenTerm(b, term.get(), wide));
    sum.setType(wide);
    addition->getResult(0).setType(wide);
  }

  auto uses = llvm::to_vector(llvm::make_pointer_range(result.getUses()));
  b.setInsertionPointAfter(op);
  Value total = result;
  if (!fromZero)
    total = createElementwise(b, {result, start}, wide, [&](ValueRange elements) {
      return combineLike(b, addition, elements[0],
                         convertScalarToDtype(b, b.getLoc(), elements[1], wide, false));
    });
  if (wide != own)
    total = createConverted(b, total, own);
  total = b.createOrFold<tensor::CastOp>(start.getType(), total);
  for (OpOperand *use : uses)
    use->set(total);
}

void normalizeSums(func::FuncOp function) {
  for (GenericOp op : llvm::to_vector(function.getOps<GenericOp>()))
    if (Operation *addition = additionOf(op))
      normalizeSum(op, addition);
}

/// Into how many parts the first reduced loop should go; 1 to leave it.
static int64_t partsFor(GenericOp op) {
  constexpr int64_t enoughResults = 512, longRow = 1 << 18, shortestPart = 1 << 13;
  SmallVector<unsigned> reduced = reducedLoopsOf(op);
  if (reduced.empty() || op.hasDynamicShape() || op.hasIndexSemantics() ||
      op.getNumResults() != 1 || !Combiners::of(*op.getBody(), op.getRegionOutputArgs()) ||
      !llvm::all_of(op.getIndexingMapsArray(),
                    [](AffineMap map) { return map.isProjectedPermutation(); }))
    return 1;
  SmallVector<int64_t> trips = op.getStaticLoopRanges();
  int64_t results = cast<ShapedType>(op.getType(0)).getNumElements(), terms = 1;
  for (unsigned loop : reduced)
    terms *= trips[loop];
  if (results == 0 || results >= enoughResults || terms < longRow)
    return 1;
  int64_t parts = std::min(4 * enoughResults / results, terms / shortestPart);
  while (trips[reduced.front()] % parts != 0)
    --parts;
  return parts;
}

void splitLongReductions(func::FuncOp function) {
  bool changed = false;
  for (GenericOp op : llvm::to_vector(function.getOps<GenericOp>())) {
    int64_t parts = partsFor(op);
    // A product's own schedule splits it, where that pays.
    if (parts == 1 ||
        llvm::none_of(op.getIndexingMapsArray(), [](AffineMap map) { return map.isPermutation(); }))
      continue;
    IRRewriter rewriter(op);
    FailureOr<linalg::SplitReductionResult> split = linalg::splitReduction(
        rewriter, op, [&](linalg::LinalgOp) { return linalg::SplitReductionOptions{parts}; });
    changed |= succeeded(split);
  }
  if (changed)
    convertToGenerics(function);
}

} // namespace lh::payload
