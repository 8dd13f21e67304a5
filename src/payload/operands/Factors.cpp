#include "payload/operands/Factors.h"

#include "payload/rewrite/Rewrites.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>

namespace lh::payload {

static Value beforeWidening(Value value) {
  while (auto widening = value.getDefiningOp<arith::ExtFOp>())
    value = widening.getIn();
  return value;
}

std::vector<Factors> Factors::match(GenericOp op) {
  if (op.getNumResults() != 1 || isElementwise(op) || !filledValueOf(op.getOutputs()[0]) ||
      llvm::is_contained(op.getStaticLoopRanges(), 0))
    return {};
  Value sum = op.getRegionOutputArgs()[0];
  auto add = op.getBody()->getTerminator()->getOperand(0).getDefiningOp<arith::AddFOp>();
  if (!add || !sum.hasOneUse() || !llvm::is_contained(add->getOperands(), sum))
    return {};
  auto multiply = add->getOperand(add.getLhs() == sum).getDefiningOp<arith::MulFOp>();
  std::vector<Factors> found;
  for (unsigned side = 0; multiply && side < 2; ++side)
    if (auto element = dyn_cast<BlockArgument>(beforeWidening(multiply->getOperand(side))))
      if (OpOperand *input = op.getMatchingOpOperand(element);
          isa<ShapedType>(input->get().getType()) && !filledValueOf(input->get()))
        found.push_back({op, input, beforeWidening(multiply->getOperand(1 - side))});
  return found;
}

bool Factors::findLoops() {
  AffineMap read = op.getMatchingIndexingMap(input), written = op.getIndexingMapsArray().back();
  if (!read.isProjectedPermutation())
    return false;
  for (unsigned loop : loopsOf(written))
    (read.isFunctionOfDim(loop) ? m : n).push_back(loop);
  k = llvm::filter_to_vector(loopsOf(read),
                             [&](unsigned loop) { return !written.isFunctionOfDim(loop); });
  return m.size() + n.size() + k.size() == op.getNumLoops() && !n.empty() &&
         llvm::none_of(tripsOf(n), ShapedType::isDynamic) &&
         llvm::none_of(tripsOf(k), ShapedType::isDynamic);
}

SmallVector<int64_t> Factors::tripsOf(ArrayRef<unsigned> loops) const {
  SmallVector<int64_t> trips = GenericOp(op).getStaticLoopRanges();
  return llvm::map_to_vector(loops, [&](unsigned loop) { return trips[loop]; });
}

Value withoutWidening(Value tensor) {
  auto copy = tensor.getDefiningOp<GenericOp>();
  bool widens = copy && copy.getNumDpsInputs() == 1 && copy.getNumResults() == 1 &&
                llvm::all_equal(copy.getIndexingMapsArray()) && isElementwise(copy) &&
                beforeWidening(copy.getBody()->getTerminator()->getOperand(0)) ==
                    copy.getBody()->getArgument(0);
  return widens ? withoutWidening(copy.getInputs()[0]) : tensor;
}

Value Factors::narrowInput() const { return withoutWidening(input->get()); }

Value createReshaped(ImplicitLocOpBuilder &b, Value tensor, ArrayRef<int64_t> shape) {
  auto type = cast<RankedTensorType>(tensor.getType());
  if (type.getShape() == shape)
    return tensor;
  auto allOf = [](int64_t rank) {
    return SmallVector<ReassociationIndices>(rank > 0, llvm::to_vector<2>(llvm::seq(rank)));
  };
  RankedTensorType flat = type.clone(ArrayRef<int64_t>{type.getNumElements()});
  if (type.getRank() == 0)
    tensor = tensor::ExpandShapeOp::create(b, flat, tensor, allOf(0));
  else if (type.getRank() > 1)
    tensor = tensor::CollapseShapeOp::create(b, flat, tensor, allOf(type.getRank()));
  if (shape.size() > 1)
    tensor = tensor::ExpandShapeOp::create(b, type.clone(shape), tensor, allOf(shape.size()));
  return tensor;
}

Value createTransposed(ImplicitLocOpBuilder &b, Value tensor, ArrayRef<int64_t> order) {
  return llvm::is_sorted(order) ? tensor
                                : createCopy(b, tensor, order, getElementTypeOrSelf(tensor));
}

void Factors::replace(const Operand &left, const Operand &right) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  auto loops = llvm::to_vector(llvm::concat<unsigned>(m, n, k));
  auto placesIn = [](ArrayRef<unsigned> wanted, ArrayRef<unsigned> all) {
    return llvm::map_to_vector(
        wanted, [&](unsigned loop) -> int64_t { return llvm::find(all, loop) - all.begin(); });
  };
  auto mapOf = [&](ArrayRef<unsigned> along) {
    return AffineMap::getMultiDimMapWithTargets(
        loops.size(), llvm::to_vector_of<unsigned>(placesIn(along, loops)), b.getContext());
  };
  ArrayRef<unsigned> wanted = ArrayRef(loops).drop_back(k.size());
  SmallVector<unsigned> given = loopsOf(op.getIndexingMapsArray().back());
  Value start = op.getOutputs()[0];
  SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(b, b.getLoc(), start);
  applyPermutationToVector(sizes, placesIn(wanted, given));
  Value zeros = createFilled(b, sizes, filledValueOf(start));

  SmallVector<utils::IteratorType> iterators(wanted.size(), utils::IteratorType::parallel);
  iterators.append(k.size(), utils::IteratorType::reduction);
  auto product = GenericOp::create(
      b, zeros.getType(), ValueRange{left.tensor, right.tensor}, zeros,
      ArrayRef{mapOf(left.loops), mapOf(right.loops), mapOf(wanted)}, iterators,
      [](OpBuilder &body, Location place, ValueRange elements) {
        auto widened = [&](Value element) {
          return convertScalarToDtype(body, place, element, elements[2].getType(), false);
        };
        Value x = widened(elements[0]), y = widened(elements[1]);
        Value term = arith::MulFOp::create(body, place, x, y);
        linalg::YieldOp::create(body, place,
                                arith::AddFOp::create(body, place, elements[2], term).getResult());
      });
  Value result = createTransposed(b, product.getResult(0), placesIn(given, wanted));
  op.getResult(0).replaceAllUsesWith(b.createOrFold<tensor::CastOp>(op.getType(0), result));
  op.erase();
}

void exposeOperands(func::FuncOp function) {
  for (GenericOp op : llvm::to_vector(function.getOps<GenericOp>()))
    for (const Factors &factors : Factors::match(op))
      if (exposeWindows(factors) || exposeGroups(factors) || exposeCodes(factors))
        break;
}

} // namespace lh::payload
