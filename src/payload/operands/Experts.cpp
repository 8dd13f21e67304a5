// A grouped product gathers its second factor from the matrix of the row's group, where that group
// is a count of the ends that the row has reached.

#include "passes/views/Views.h"
#include "payload/operands/Factors.h"

namespace lh::payload {

/// Looks through the casts that keep every number of at least 32 bits that is not negative.
static Value beforeIntegerCasts(Value value) {
  auto isWide = [](Value each) {
    return each.getType().isIndex() || each.getType().getIntOrFloatBitWidth() >= 32;
  };
  while (isa_and_nonnull<arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtSIOp>(
             value.getDefiningOp()) &&
         isWide(value) && isWide(value.getDefiningOp()->getOperand(0)))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

static bool isIndexOf(Value value, unsigned loop) {
  auto index = beforeIntegerCasts(value).getDefiningOp<linalg::IndexOp>();
  return index && index.getDim() == loop;
}

/// Null unless the value is an element of an input, along that one loop.
static Value vectorAlong(GenericOp op, Value value, unsigned loop) {
  auto element = dyn_cast<BlockArgument>(beforeIntegerCasts(value));
  if (!element || element.getOwner() != op.getBody())
    return nullptr;
  OpOperand *operand = op.getMatchingOpOperand(element);
  bool isAlong = op.isDpsInput(operand) && op.getMatchingIndexingMap(operand).getResults() ==
                                               ArrayRef{getAffineDimExpr(loop, op.getContext())};
  return isAlong ? operand->get() : nullptr;
}

/// The condition of a term that is 1 where it holds, and else 0.
static Value conditionOf(Value term) {
  if (auto widened = beforeIntegerCasts(term).getDefiningOp<arith::ExtUIOp>())
    return widened.getIn();
  return nullptr;
}

/// Null unless element i of `counts` is how many elements of a vector are at most i.
static Value endsCountedBy(Value counts) {
  auto op = counts.getDefiningOp<GenericOp>();
  if (!op || op.getNumLoops() != 2 || op.getNumResults() != 1 || reducedLoopsOf(op).size() != 1 ||
      !filledValueOf(op.getOutputs()[0]) ||
      !matchPattern(filledValueOf(op.getOutputs()[0]), m_Zero()))
    return nullptr;
  Value sum = op.getRegionOutputArgs()[0];
  auto add = op.getBody()->getTerminator()->getOperand(0).getDefiningOp<arith::AddIOp>();
  Value condition = add && llvm::is_contained(add->getOperands(), sum)
                        ? conditionOf(add->getOperand(add.getLhs() == sum))
                        : nullptr;
  auto compare = condition ? condition.getDefiningOp<arith::CmpIOp>() : nullptr;
  if (!compare || (compare.getPredicate() != arith::CmpIPredicate::sle &&
                   compare.getPredicate() != arith::CmpIPredicate::sge))
    return nullptr;
  unsigned end = compare.getPredicate() == arith::CmpIPredicate::sge,
           group = reducedLoopsOf(op).front();
  Value ends = vectorAlong(op, compare->getOperand(end), group);
  bool isWide = ends && (getElementTypeOrSelf(ends).isInteger(32) ||
                         getElementTypeOrSelf(ends).isInteger(64));
  return isWide && isIndexOf(compare->getOperand(1 - end), 1 - group) ? ends : nullptr;
}

bool exposeGroups(Factors factors) {
  GenericOp op = factors.op;
  auto extract = factors.other.getDefiningOp<tensor::ExtractOp>();
  if (!extract || extract.getIndices().size() != 3 || !factors.findLoops() ||
      op.getNumLoops() != 3 || factors.m.size() != 1)
    return false;
  unsigned m = factors.m[0], n = factors.n[0], k = factors.k[0];
  ValueRange indices = extract.getIndices();
  SmallVector<unsigned> loops = {n, k};
  if (isIndexOf(indices[1], k))
    loops = {k, n};
  Value counts = vectorAlong(op, indices[0], m), ends = counts ? endsCountedBy(counts) : nullptr;
  Value input = factors.narrowInput(), matrices = withoutWidening(extract.getTensor());
  auto type = cast<RankedTensorType>(matrices.getType());
  if (!ends || !isIndexOf(indices[1], loops[0]) || !isIndexOf(indices[2], loops[1]) ||
      !type.hasStaticShape() || type.getShape().drop_front() != ArrayRef(factors.tripsOf(loops)) ||
      type.getDimSize(0) != cast<ShapedType>(ends.getType()).getDimSize(0) ||
      type.getElementType() != getElementTypeOrSelf(input) ||
      loopsOf(op.getMatchingIndexingMap(factors.input)).front() != m)
    return false;

  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value view = Grouped{matrices, ends}.create(b, type.clone(type.getShape().drop_front()));
  factors.replace({input, {m, k}}, {view, loops});
  return true;
}

} // namespace lh::payload
