#include "passes/loops/Slices.h"

#include "passes/Int.h"

#include <mlir/Transforms/RegionUtils.h>

namespace lh::loops {

SetVector<Value> inputsOf(Operation &op) {
  SetVector<Value> inputs(op.operand_begin(), op.operand_end());
  getUsedValuesDefinedAbove(op.getRegions(), inputs);
  return inputs;
}

bool dependsOn(Value value, Value source) {
  SetVector<Value> reached;
  reached.insert(value);
  for (size_t i = 0; i < reached.size(); ++i)
    if (Operation *op = reached[i].getDefiningOp())
      reached.set_union(inputsOf(*op));
  return reached.contains(source);
}

std::optional<int64_t> stepAlong(Value integer, Value index) {
  if (integer == index)
    return 1;
  if (!dependsOn(integer, index))
    return 0;
  Operation *op = integer.getDefiningOp();
  if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op))
    return std::nullopt;
  std::optional<int64_t> x = stepAlong(op->getOperand(0), index),
                         y = stepAlong(op->getOperand(1), index);
  if (!x || !y)
    return std::nullopt;
  if (!isa<arith::MulIOp>(op))
    return isa<arith::AddIOp>(op) ? *x + *y : *x - *y;
  std::optional<int64_t> factor = getConstantIntValue(op->getOperand(*x == 0 ? 0 : 1));
  return factor ? std::optional((*x + *y) * *factor) : std::nullopt;
}

Value recompute(OpBuilder &b, Value value, IRMapping &mapping, Operation *scope) {
  Operation *op = value.getDefiningOp();
  if (op && !mapping.contains(value) && scope->isProperAncestor(op)) {
    for (Value input : inputsOf(*op))
      recompute(b, input, mapping, scope);
    b.clone(*op, mapping);
  }
  return mapping.lookupOrDefault(value);
}

bool Likeness::holds(Value x, Value y) {
  if (x == y || alike.contains({x, y}))
    return true;
  Operation *first = x.getDefiningOp(), *second = y.getDefiningOp();
  if (!first || !second || first->getNumResults() > 1 || first->getNumRegions() > 0 ||
      !OperationEquivalence::isEquivalentTo(
          first, second, [&](Value a, Value b) { return success(holds(a, b)); }, nullptr,
          OperationEquivalence::IgnoreLocations))
    return false;
  alike.insert({x, y});
  return true;
}

Value wholeBufferOf(Value memory) {
  while (isa_and_nonnull<memref::CollapseShapeOp, memref::ExpandShapeOp>(memory.getDefiningOp()))
    memory = memory.getDefiningOp()->getOperand(0);
  return memory;
}

std::optional<Access> Access::of(Operation *op) {
  bool stores = isa<memref::StoreOp, vector::StoreOp>(op);
  if ((!stores && !isa<memref::LoadOp, vector::LoadOp>(op)) || op->getNumOperands() != 2U + stores)
    return std::nullopt;
  return Access{op, stores, op->getOperand(stores), op->getOperands().back(),
                stores ? op->getOperand(0).getType() : op->getResult(0).getType()};
}

int64_t Access::elementBytes() const {
  Type element = getElementTypeOrSelf(type);
  return element.isIndex() ? 8 : ceilDiv(element.getIntOrFloatBitWidth(), 8);
}

int64_t Access::bytes() const {
  auto vector = dyn_cast<VectorType>(type);
  return elementBytes() * (vector ? vector.getNumElements() : 1);
}

bool Access::isLocal() const { return wholeBufferOf(memory).getDefiningOp<memref::AllocaOp>(); }

SmallVector<Access> accessesIn(Operation *root) {
  SmallVector<Access> accesses;
  root->walk([&](Operation *op) {
    if (std::optional<Access> access = Access::of(op))
      accesses.push_back(*access);
  });
  return accesses;
}

void prefetchLines(ImplicitLocOpBuilder &b, const Access &access, Value offset, int64_t bytes) {
  constexpr int64_t intoSecondLevel = 2;
  for (int64_t done = 0; done < bytes; done += lineBytes)
    memref::PrefetchOp::create(b, access.memory,
                               (Int{&b, offset} + done / access.elementBytes()).value,
                               /*isWrite=*/false, intoSecondLevel, /*isDataCache=*/true);
}

} // namespace lh::loops
