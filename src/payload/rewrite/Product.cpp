#include "payload/rewrite/Product.h"

namespace lh::payload {

static bool multipliesAndAdds(GenericOp op, bool takesAnyCast) {
  Block &body = *op.getBody();
  Operation *add = body.getTerminator()->getOperand(0).getDefiningOp();
  if (!isa_and_nonnull<arith::AddFOp, arith::AddIOp>(add) ||
      !llvm::is_contained(add->getOperands(), body.getArgument(2)))
    return false;
  Operation *multiply = add->getOperand(add->getOperand(0) == body.getArgument(2)).getDefiningOp();
  if (!isa_and_nonnull<arith::MulFOp, arith::MulIOp>(multiply))
    return false;
  SmallVector<Value> factors(multiply->getOperands());
  for (Value &factor : factors)
    while (isa_and_nonnull<arith::ExtFOp, arith::ExtSIOp>(factor.getDefiningOp()) ||
           (takesAnyCast && factor.getDefiningOp<CastOpInterface>()))
      factor = factor.getDefiningOp()->getOperand(0);
  return llvm::is_contained(factors, body.getArgument(0)) &&
         llvm::is_contained(factors, body.getArgument(1));
}

std::optional<Product> Product::match(GenericOp op, bool takesAnyCast) {
  if (op.getNumDpsInputs() != 2 || op.getNumResults() != 1 ||
      !multipliesAndAdds(op, takesAnyCast) || !filledValueOf(op.getOutputs()[0]) ||
      llvm::any_of(op.getInputs(), filledValueOf) ||
      llvm::is_contained(op.getStaticLoopRanges(), 0) ||
      !llvm::all_of(op.getIndexingMapsArray(),
                    [](AffineMap map) { return map.isProjectedPermutation(); }))
    return std::nullopt;
  Product product{op, &op->getOpOperand(0), &op->getOpOperand(1), &op->getOpOperand(2)};
  auto has = [&](OpOperand *operand, unsigned loop) {
    return product.mapOf(operand).isFunctionOfDim(loop);
  };
  for (unsigned loop = 0; loop < op.getNumLoops(); ++loop)
    if (has(product.a, loop) + has(product.b, loop) + has(product.result, loop) < 2)
      return std::nullopt;

  auto loopsIn = [&](OpOperand *order, bool inA, bool inB, bool inResult) {
    return llvm::filter_to_vector(loopsOf(product.mapOf(order)), [&](unsigned loop) {
      return has(product.a, loop) == inA && has(product.b, loop) == inB &&
             has(product.result, loop) == inResult;
    });
  };
  auto group = [&] {
    product.groups = {{"batch", loopsIn(product.result, true, true, true)},
                      {"m", loopsIn(product.result, true, false, true)},
                      {"n", loopsIn(product.result, false, true, true)},
                      {"k", loopsIn(product.a, true, true, false)}};
  };
  group();
  // A transposed result is the product of the transposed operands, the other way round.
  if (product.isTransposed(product.mapOf(product.result), "m", "n") == true) {
    std::swap(product.a, product.b);
    group();
  }
  if (product.groups["k"].empty() || product.loopsAlong({"m", "n"}).empty())
    return std::nullopt;
  return product;
}

SmallVector<unsigned> Product::loopsAlong(ArrayRef<const char *> sizes) const {
  SmallVector<unsigned> loops;
  for (const char *size : sizes)
    loops.append(groups.at(size));
  return loops;
}

std::optional<bool> Product::isTransposed(AffineMap map, const char *rows,
                                          const char *columns) const {
  if (loopsOf(map) == loopsAlong({"batch", rows, columns}))
    return false;
  if (loopsOf(map) == loopsAlong({"batch", columns, rows}))
    return true;
  return std::nullopt;
}

bool Product::isMatrices() const {
  return isTransposed(mapOf(a), "m", "k").has_value() &&
         isTransposed(mapOf(b), "k", "n").has_value() &&
         isTransposed(mapOf(result), "m", "n") == false;
}

/// Where each of `wanted` is in `loops`.
static SmallVector<int64_t> positionsOf(ArrayRef<unsigned> wanted, ArrayRef<unsigned> loops) {
  return llvm::map_to_vector(
      wanted, [&](unsigned loop) -> int64_t { return llvm::find(loops, loop) - loops.begin(); });
}

void Product::setMap(OpOperand *operand, ArrayRef<unsigned> loops) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  maps[operand->getOperandNumber()] =
      AffineMap::getMultiDimMapWithTargets(op.getNumLoops(), loops, op.getContext());
  op.setIndexingMapsAttr(Builder(op).getAffineMapArrayAttr(maps));
}

void Product::arrangeOperand(OpOperand *operand, const char *rows, const char *columns, Type type) {
  SmallVector<unsigned> given = loopsOf(mapOf(operand)), wanted = given;
  if (!isTransposed(mapOf(operand), rows, columns).has_value()) {
    // The copy reads and writes along the same dimension where it can.
    bool endsInRows = llvm::is_contained(groups.at(rows), given.back());
    wanted =
        endsInRows ? loopsAlong({"batch", columns, rows}) : loopsAlong({"batch", rows, columns});
  }
  BlockArgument element = op.getMatchingBlockArgument(operand);
  if (wanted == given && element.getType() == type)
    return;
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  operand->set(createCopy(builder, operand->get(), positionsOf(wanted, given), type));
  setMap(operand, wanted);
  // The widening up to `type` has moved into the copy.
  Value widened = element;
  while (widened.getType().getIntOrFloatBitWidth() < type.getIntOrFloatBitWidth()) {
    Operation *next = *widened.user_begin();
    widened = next->getResult(0);
    if (widened.getType().getIntOrFloatBitWidth() > type.getIntOrFloatBitWidth())
      next->setOperand(0, element);
    else if (widened.getType() == type)
      widened.replaceAllUsesWith(element);
  }
  element.setType(type);
  for (Operation &scalar : llvm::make_early_inc_range(llvm::reverse(*op.getBody())))
    if (isOpTriviallyDead(&scalar))
      scalar.erase();
}

void Product::arrange() {
  Type typeA = getElementTypeOrSelf(a->get()), typeB = getElementTypeOrSelf(b->get());
  // No target multiplies two types.
  Type common = typeA == typeB ? typeA : getElementTypeOrSelf(result->get());
  arrangeOperand(a, "m", "k", common);
  arrangeOperand(b, "k", "n", common);
  if (isTransposed(mapOf(result), "m", "n") == false)
    return;

  SmallVector<unsigned> given = loopsOf(mapOf(result)), wanted = loopsAlong({"batch", "m", "n"});
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(builder, op.getLoc(), result->get());
  applyPermutationToVector(sizes, positionsOf(wanted, given));
  Type before = op.getType(0);
  result->set(createFilled(builder, sizes, filledValueOf(result->get())));
  setMap(result, wanted);
  Value sums = op.getResult(0);
  sums.setType(result->get().getType());
  auto uses = llvm::to_vector(llvm::make_pointer_range(sums.getUses()));
  builder.setInsertionPointAfter(op);
  Value copy = builder.createOrFold<tensor::CastOp>(
      before, createCopy(builder, sums, positionsOf(given, wanted), getElementTypeOrSelf(sums)));
  for (OpOperand *use : uses)
    use->set(copy);
}

} // namespace lh::payload
