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

/// The terms of each result, if there are too many of them and too few results; else 0.
static int64_t termsToSplit(GenericOp op) {
  constexpr int64_t enoughResults = 512, longRow = 1 << 18;
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  // A product's own schedule splits it, where that pays.
  if (isElementwise(op) || op.hasDynamicShape() || op.hasIndexSemantics() ||
      op.getNumResults() != 1 || !Combiners::of(*op.getBody(), op.getRegionOutputArgs()) ||
      !llvm::all_of(maps, [](AffineMap map) { return map.isProjectedPermutation(); }) ||
      llvm::none_of(maps, [](AffineMap map) { return map.isPermutation(); }))
    return 0;
  SmallVector<int64_t> trips = op.getStaticLoopRanges();
  int64_t results = cast<ShapedType>(op.getType(0)).getNumElements(), terms = 1;
  for (unsigned loop : reducedLoopsOf(op))
    terms *= trips[loop];
  return results > 0 && results < enoughResults && terms >= longRow ? terms : 0;
}

/// Upstream splits only an op with a single reduced loop. Of several, this keeps the first apart,
/// and reduces it afterwards.
static void postponeFirstLoop(GenericOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  unsigned loop = reducedLoopsOf(op).front();
  Operation *combiner = op.getBody()->getTerminator()->getOperand(0).getDefiningOp();
  Value start = op.getOutputs()[0], result = op.getResult(0);
  SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(b, b.getLoc(), start);
  sizes.insert(sizes.begin(), b.getIndexAttr(op.getStaticLoopRanges()[loop]));
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  maps.back() = maps.back().insertResult(b.getAffineDimExpr(loop), 0);
  SmallVector<utils::IteratorType> iterators = op.getIteratorTypesArray();
  iterators[loop] = utils::IteratorType::parallel;

  Value neutral = createFilled(b, sizes, *arith::getNeutralElement(combiner));
  auto partial = GenericOp::create(b, neutral.getType(), op.getInputs(), neutral, maps, iterators);
  partial.getRegion().takeBody(op.getRegion());
  auto total = linalg::ReduceOp::create(
      b, partial.getResults(), start, ArrayRef<int64_t>{0},
      [&](OpBuilder &inner, Location place, ValueRange elements) {
        ImplicitLocOpBuilder body(place, inner);
        linalg::YieldOp::create(body, combineLike(body, combiner, elements[0], elements[1]));
      });
  result.replaceAllUsesWith(total.getResult(0));
  op.erase();
}

/// Returns whether it has.
static bool split(GenericOp op, int64_t terms) {
  if (reducedLoopsOf(op).size() > 1) {
    postponeFirstLoop(op);
    return true;
  }
  constexpr int64_t manyResults = 2048, shortestPart = 1 << 13;
  int64_t parts = std::min(manyResults / cast<ShapedType>(op.getType(0)).getNumElements(),
                           terms / shortestPart);
  while (terms % parts != 0)
    --parts;
  IRRewriter rewriter(op);
  return parts > 1 && succeeded(linalg::splitReduction(rewriter, op, [&](linalg::LinalgOp) {
           return linalg::SplitReductionOptions{parts};
         }));
}

void splitLongReductions(func::FuncOp function) {
  constexpr int mostRounds = 3;
  for (int round = 0; round < mostRounds; ++round) {
    bool changed = false;
    for (GenericOp op : llvm::to_vector(function.getOps<GenericOp>()))
      if (int64_t terms = termsToSplit(op); terms > 0)
        changed |= split(op, terms);
    if (!changed)
      return;
    convertToGenerics(function);
  }
}

} // namespace lh::payload
