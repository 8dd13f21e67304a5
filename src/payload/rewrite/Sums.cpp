#include "passes/Combiners.h"
#include "passes/views/Views.h"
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

/// Into how many parts each result's terms are best cut, if there are too many of them and too few
/// results; else 1.
static int64_t partsWanted(GenericOp op) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  const AffineMap *whole = llvm::find_if(maps, [](AffineMap map) { return map.isPermutation(); });
  // A product's own schedule splits it, where that pays.
  if (llvm::any_of(op.getInputs(), [](Value input) { return viewBehind(withoutViews(input)); }))
    return 0;
  if (isElementwise(op) || op.hasDynamicShape() || op.hasIndexSemantics() ||
      op.getNumResults() != 1 || !Combiners::of(*op.getBody(), op.getRegionOutputArgs()) ||
      !llvm::all_of(maps, [](AffineMap map) { return map.isProjectedPermutation(); }) ||
      whole == maps.end())
    return 1;
  SmallVector<int64_t> trips = op.getStaticLoopRanges();
  SmallVector<unsigned> reduced = reducedLoopsOf(op);
  int64_t results = cast<ShapedType>(op.getType(0)).getNumElements(), terms = 1;
  for (unsigned loop : reduced)
    terms *= trips[loop];
  if (results == 0)
    return 1;

  // Down columns, one workgroup takes dozens of results, so it needs many more to fill a device.
  if (!llvm::is_contained(reduced, loopsOf(*whole).back()) && reduced.size() == 1) {
    constexpr int64_t enoughColumns = 4096, longColumn = 1 << 12, manyResults = 1 << 18,
                      shortestPart = 128, worthALaunch = 1 << 20;
    bool pays = results < enoughColumns && terms >= longColumn && results * terms >= worthALaunch;
    return pays ? std::min({manyResults / results, terms / shortestPart, longColumn / 4}) : 1;
  }
  // A row as long as a language model's vocabulary stays in one kernel.
  constexpr int64_t enoughRows = 512, manyResults = 2048, shortestPart = 1 << 13;
  int64_t longRow = reduced.size() == 1 ? 1 << 19 : 1 << 18;
  return results < enoughRows && terms >= longRow
             ? std::min(manyResults / results, terms / shortestPart)
             : 1;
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

/// Leaves the terms from `count` on to a second op, and returns the first.
static GenericOp peelRest(GenericOp op, int64_t count) {
  IRRewriter rewriter(op);
  return cast<GenericOp>(*linalg::splitOp(rewriter, cast<TilingInterface>(*op),
                                          reducedLoopsOf(op).front(), rewriter.getIndexAttr(count))
                              .first);
}

void splitLongReductions(func::FuncOp function) {
  auto isLong = [](GenericOp op) { return partsWanted(op) > 1; };
  if (llvm::none_of(function.getOps<GenericOp>(), isLong))
    return;
  // Its neighbours will be in other kernels, and what they share with it would be stored.
  recomputeIn(function, isLong);

  constexpr int mostRounds = 3;
  bool changed = true;
  for (int round = 0; round < mostRounds && std::exchange(changed, false); ++round) {
    for (GenericOp op : llvm::to_vector(function.getOps<GenericOp>())) {
      int64_t wanted = partsWanted(op);
      if (wanted == 1)
        continue;
      changed = true;
      if (reducedLoopsOf(op).size() > 1) {
        postponeFirstLoop(op);
        continue;
      }
      int64_t terms = op.getStaticLoopRanges()[reducedLoopsOf(op).front()], parts = wanted;
      while (terms % parts != 0)
        --parts;
      if (8 * parts < wanted) { // the length has no fitting factor
        constexpr int64_t widestVector = 8;
        parts = wanted;
        op = peelRest(op, terms - terms % (parts * widestVector));
      }
      IRRewriter rewriter(op);
      (void)linalg::splitReduction(
          rewriter, op, [&](linalg::LinalgOp) { return linalg::SplitReductionOptions{parts}; });
    }
    if (changed)
      convertToGenerics(function);
  }
  fuse(function);
}

} // namespace lh::payload
